import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from acpmux_actors import Client, Refusal, scratch
from acpmux_actors.client import local
from acpmux_actors.client.local import LocalEndpoint
from acpmux_actors.client.shutdown import stop_daemon
from acpmux_actors.system.home import Home
from tests.rig.processes import processes_of, survivors


def test_clients_that_start_together_share_one_daemon_in_a_long_path(tmp_path):
    home = Home(tmp_path / ("a long name " * 10))

    def daemon_pid(_):
        with Client(home.path) as client:
            return client.status().pid

    try:
        with ThreadPoolExecutor() as pool:
            assert len(set(pool.map(daemon_pid, range(3)))) == 1
    finally:
        stop_daemon(LocalEndpoint(home))


def test_a_token_goes_only_to_the_home_that_issued_it(client, tmp_path):
    def is_agent(**environ):
        endpoint = LocalEndpoint(client.home, environ={"ACPMUX_SESSION_TOKEN": "made up", **environ})
        with Client(endpoint=endpoint) as own:
            return own.is_agent

    assert not client.is_agent
    assert is_agent()
    assert is_agent(ACPMUX_SESSION_HOME=client.home.path)
    assert not is_agent(ACPMUX_SESSION_HOME=str(tmp_path))


def test_an_agent_never_starts_its_own_daemon(home, monkeypatch):
    monkeypatch.setattr(local, "PATIENCE_SECONDS", 0.05)
    endpoint = LocalEndpoint(Home(home), environ={"ACPMUX_SESSION_TOKEN": "made up"})
    with Client(endpoint=endpoint) as own, pytest.raises(Refusal, match="Ask the person"):
        own.status()
    assert os.listdir(home) == ["config.json"]


def test_a_scratch_home_ignores_an_inherited_token_and_leaves_nothing(config, monkeypatch):
    monkeypatch.setenv("ACPMUX_SESSION_TOKEN", "inherited")
    monkeypatch.delenv("ACPMUX_SESSION_HOME", raising=False)
    with scratch(config) as client:
        client.new("lead", "hang")
        assert not client.is_agent
        processes = processes_of(client)
    assert len(processes) >= 3
    assert survivors(processes) == []
    assert not os.path.exists(client.home.path)


def test_a_scratch_home_keeps_worktrees_and_says_where(capsys):
    with scratch() as client:
        worktrees = client.home.file("worktrees")
        os.makedirs(f"{worktrees}/lane")
    assert os.listdir(worktrees) == ["lane"]
    assert worktrees in capsys.readouterr().err
    shutil.rmtree(client.home.path)
