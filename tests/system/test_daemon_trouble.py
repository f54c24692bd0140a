"""Whatever befalls the daemon or its files, nothing accepted is lost, and `daemon stop` stops."""

import os
import resource
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import acpmux_actors
from acpmux_actors.client.shutdown import stop_daemon
from acpmux_actors.core.errors import Refusal
from tests.rig.processes import kill, processes_of, survivors
from tests.rig.waiting import until


@pytest.fixture
def at_work(site):
    site.new("solo", "hang")
    site.strays += processes_of(site.client)
    return list(site.strays)


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr("acpmux_actors.client.connection.GREETING_SECONDS", 2)


@pytest.mark.parametrize("how", ["delete the store", "move the store", "delete the home", "move the home"])
def test_without_its_store_the_daemon_accepts_nothing_and_ends_its_agents(site, at_work, how):
    path = site.home / "store.sqlite3" if "store" in how else site.home
    client = site.connect(start=False)
    client.status()
    if "move" in how:
        path.rename(site.folder / "aside")
    else:
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    with pytest.raises(Refusal):
        client.send("solo", "would be lost")
    until(lambda: not survivors(at_work))


def test_stop_returns_only_when_the_processes_of_a_deleted_home_are_gone(site, at_work):
    site.daemon.suspend()
    shutil.rmtree(site.home)
    assert site.acpmux("daemon", "stop").stdout == "daemon stopped\n"
    assert survivors(at_work) == [] and not site.home.exists()


@pytest.mark.parametrize("names", ["*.sock", "acpmux.sock", "daemon.lock", "store.sqlite3-wal"])
def test_other_files_are_made_again(site, at_work, names):
    paths = list(site.home.glob(names))
    for path in paths:
        path.unlink()
    site.client.send("solo", "kept", steer=False)
    until(lambda: all(path.exists() for path in paths))
    kill(at_work[0])
    assert [mail.text for mail in site.client.info("solo").queue] == ["kept"]
    assert site.client.ask(site.new("new").name, "list").text
    assert "Paused solo" in site.acpmux("daemon", "stop").stderr
    assert survivors(at_work) == []


def test_a_frozen_daemon_hangs_no_command_and_is_replaced(site, at_work, impatient):
    turn = site.connect().info("solo").turn
    at_work[0].suspend()
    with pytest.raises(Refusal, match="daemon restart"):
        site.connect().status()
    with pytest.raises(Refusal, match="No answer"):
        site.client.result(site.client.start_wait("solo", timeout=0.1))
    stop_daemon(site._endpoint(), keep_agents=True)
    assert site.connect().info("solo").turn == turn


@pytest.mark.parametrize("frozen", [[0], [1], [0, 1]], ids=["daemon", "host", "both"])
def test_stop_ends_what_is_frozen(site, at_work, frozen):
    processes = site.daemon, site.host
    for index in frozen:
        processes[index].suspend()
    assert site.acpmux("daemon", "stop").stdout == "daemon stopped\n"
    assert survivors(at_work) == site.running("daemon") == site.running("host") == []
    assert site.client.info("solo").paused


def test_a_slip_in_the_config_costs_no_daemon_and_prevents_no_stop(site):
    site.new("solo")
    processes = processes_of(site.client)
    (site.home / "config.json").write_text('{"defaultCapacity": }')
    assert "config.json" in site.acpmux("daemon", "restart", code=1).stderr
    assert survivors(processes) == processes

    kill(site.daemon)
    assert site.acpmux("daemon", "stop").stdout == "daemon stopped\n"
    assert survivors(processes) == site.running("daemon") == []


def test_an_agent_cannot_stop_the_daemon(site):
    site.new("solo")
    daemon = site.daemon
    assert "Only the person" in site.sh("solo", "acpmux daemon stop 2>&1")
    assert survivors([daemon])


def test_no_client_notices_restarts(site):
    site.new("solo")
    is_over = threading.Event()

    def keep_asking(number):
        made = 0
        while not is_over.is_set():
            with site.connect() as client:
                client.send("solo", "mail", wake=False, from_agent="ci")
                if not number:
                    client.remove(client.new(f"brief{made}", cwd=site.project).name)
                made += 1
        return made

    with ThreadPoolExecutor(3) as pool:
        counts = [pool.submit(keep_asking, number) for number in range(3)]
        try:
            for _ in range(8):
                site.acpmux("daemon", "restart")
        finally:
            is_over.set()
    assert site.client.summary("solo").queued == sum(each.result() for each in counts)


def start_with_descriptors(site, soft, hard):
    site.acpmux(
        "daemon", "start", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))
    )
    site.new("solo", "hang")


def test_idle_connections_give_way_when_descriptors_run_out(site):
    start_with_descriptors(site, 256, 256)
    clients = [site.connect() for _ in range(300)]
    for client in clients * 2:
        assert client.call("_acpmux/info", sessionId="solo").turn
    assert "solo" in site.acpmux("ls").stdout


def test_past_the_hard_limit_a_command_is_refused_at_once_and_stop_still_stops(site):
    start_with_descriptors(site, 256, 256)
    processes = processes_of(site.client)
    with pytest.raises(Refusal, match="ulimit"):
        for _ in range(300):
            client = site.connect(start=False)
            client.attach("solo", 0)
    assert "ulimit -n" in site.acpmux("ls", code=1).stderr
    site.acpmux("daemon", "stop")
    assert survivors(processes) == []


def test_a_soft_limit_binds_the_agents_and_not_the_daemon(site):
    start_with_descriptors(site, 256, 1024)
    for _ in range(300):
        site.connect().attach("solo", 0)
    assert site.sh(site.new("other").name, "ulimit -n").strip() == "256"


def test_after_the_installation_has_moved_agents_have_tools_and_the_host_is_replaced_when_free(site):
    before, gate = site.folder / "before", site.folder / "gate"
    shutil.copytree(Path(acpmux_actors.__file__).parent, before / "acpmux_actors")
    site.acpmux("daemon", "start", env={"PYTHONPATH": str(before)})
    site.new("gated", str(gate))
    host = site.host
    os.rename(before, site.folder / "after")

    site.acpmux("daemon", "restart")
    site.new("new")
    assert "new" in site.client.ask("new", "list").text and site.client.info("new").tools_connected
    assert site.host == host
    gate.touch()
    until(lambda: not survivors([host]))
    assert site.outcomes("gated") == ["completed"]
    assert site.client.ask("new", "recall").text.count("list")
