import json
import os
import re
import signal

import psutil
import pytest

from acpmux_actors import Client
from tests.cli.watching import read_until
from tests.rig.processes import kill_daemon, processes_of, survivors

HANGS_AT_START = {"harnesses": {"scripted": {"env": {"ACPMUX_SCRIPT_TRAITS": '{"start": "hangs"}'}}}}


def test_run_shows_the_trees_progress_and_prints_the_roots_last_reply(acpmux, client):
    done = acpmux("run", "-n", "lead", "-m", "scripted/large", "-", input="spawn lane work 0.1")
    assert done.stdout == client.last("lead").text.rstrip("\n") + "\n"
    assert "worked 0.1 s" in done.stdout
    assert "lead/lane • Work" in done.stderr
    assert "lead/lane turn completed" in done.stderr
    assert "\x1b" not in done.stderr
    assert client.info("lead").model == "large"


def test_run_ends_in_a_state_with_its_exit_code(acpmux):
    done = acpmux("run", "echo fine", "--json")
    assert done.stderr == ""
    assert json.loads(done.stdout).items() >= {"state": "done", "reason": None, "text": "fine"}.items()
    assert acpmux.json("run", "--max-turns", 1, "spawn lane echo hi", code=1)["state"] == "paused"


@pytest.mark.parametrize("config", [{"defaultHarness": "scripted", "autoResumeDelaysMs": []}])
def test_a_failed_run_gives_the_cause(acpmux):
    assert "out of ideas" in acpmux("run", "fail out of ideas", code=1).stderr


def test_with_no_terminal_a_permission_request_ends_run_and_stays_open(acpmux, client):
    said = acpmux("run", "-n", "lead", "spawn lane ask", code=5).stderr
    assert "acpmux session allow lead/lane" in said.splitlines()[-1]
    assert [request.name for request in client.pending()] == ["lead/lane"]


def test_a_timeout_cancels_the_tree(acpmux, client):
    client.status()
    # The first timeout that is long enough for the agent to start, however busy the machine is.
    results = (acpmux.json("run", "--timeout", seconds, "hang", code=3) for seconds in (0.5, 2, 8, 32))
    result = next(result for result in results if "name" in result)
    assert result["state"] == "timeout"
    assert client.info(result["name"]).paused


@pytest.mark.parametrize("config", [HANGS_AT_START])
def test_a_timeout_covers_the_agents_start(acpmux, client):
    assert acpmux.json("run", "-m", "scripted", "--timeout", 0.1, "hi", code=3)["state"] == "timeout"
    assert client.sessions() == []


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_ctrl_c_and_sigterm_cancel_the_whole_tree(acpmux, client, number):
    process = acpmux.start("run", "-n", "lead", "spawn lane hang\nhang")
    read_until(process.stderr, "lead/lane turn started")
    process.send_signal(number)
    assert process.wait() == 128 + number
    assert "Traceback" not in process.stderr.read()
    assert client.wait("lead", tree=True).state == "paused"
    assert [summary.last_outcome for summary in client.sessions()] == ["interrupted"] * 2


def test_run_outlives_a_crash_of_the_daemon(acpmux, client, tmp_path):
    os.mkfifo(tmp_path / "gate")
    process = acpmux.start("run", "--policy", "approve-all", "sh cat gate")
    with open(tmp_path / "gate", "w") as gate:
        kill_daemon(client)
        gate.write("through\n")
    assert process.communicate()[0] == "through\n"
    assert process.returncode == 0


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_an_ephemeral_run_leaves_nothing_even_when_terminated(acpmux, home, tmp_path, number):
    scratches = tmp_path / "scratches"
    scratches.mkdir()
    process = acpmux.start("run", "--ephemeral", "hang", env={"TMPDIR": str(scratches)})
    read_until(process.stderr, "turn started")
    with Client(next(scratches.iterdir()), start=False) as client:
        processes = [psutil.Process(process.pid), *processes_of(client)]
    process.send_signal(number)
    assert process.wait() == 128 + number
    assert survivors(processes) == []
    assert os.listdir(scratches) == []
    assert os.listdir(home) == ["config.json"]


def test_sighup_only_detaches(acpmux, client):
    process = acpmux.start("run", "-n", "lead", "hang")
    read_until(process.stderr, "turn started")
    process.send_signal(signal.SIGHUP)
    assert process.wait() == -signal.SIGHUP
    assert (client.info("lead").status, client.info("lead").paused) == ("running", None)


def test_sigterm_while_the_scratch_daemon_starts_leaves_nothing(acpmux, tmp_path):
    scratches = tmp_path / "scratches"
    scratches.mkdir()
    process = acpmux.start("run", "--ephemeral", "hang", env={"TMPDIR": str(scratches)})
    while not (started := psutil.Process(process.pid).children()):
        assert process.poll() is None
    process.terminate()
    assert process.wait() == 143
    assert survivors(started) == []
    assert os.listdir(scratches) == []


def test_a_root_that_was_cut_short_has_failed(acpmux):
    assert "failed: max_tokens" in acpmux("run", "stop max_tokens", code=1).stderr


@pytest.mark.parametrize("config", [{"defaultHarness": "scripted", "autoResumeDelaysMs": []}])
def test_every_view_lists_a_descendant_that_failed(acpmux):
    said = acpmux("run", "-n", "lead", "spawn lane fail out of ideas", code=None).stderr
    for view in said, acpmux("wait", "lead", "--tree", code=None).stderr, acpmux("tree").stdout:
        assert re.search("lead/lane (failed|is paused): .*out of ideas", view)
