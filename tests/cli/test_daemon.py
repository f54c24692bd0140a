import json
import os

import psutil

from acpmux_actors.client.local import LocalEndpoint
from tests.rig.machines import Box, becomes
from tests.rig.processes import kill, living_in, processes_of, survivors
from tests.rig.waiting import until


def test_status_and_stop_start_nothing(acpmux, home):
    assert acpmux.json("daemon", "status", code=1)["error"]["reason"] == "daemon.not_running"
    assert acpmux("daemon", "stop").stdout == "no daemon was running\n"
    assert os.listdir(home) == ["config.json"]


def test_restart_keeps_the_running_turn_and_stop_leaves_no_process(acpmux, client):
    first = acpmux.json("daemon", "start")
    client.new("lead", "hang")
    turn = client.info("lead").turn
    assert acpmux.json("daemon", "restart")["pid"] != first["pid"]
    assert client.info("lead").turn == turn
    processes = processes_of(client)
    assert "Paused lead." in acpmux("daemon", "stop").stderr
    assert survivors(processes) == []
    assert client.info("lead").paused


def test_stop_ends_the_host_that_a_killed_foreground_daemon_left(acpmux, client):
    foreground = acpmux.start("daemon", "run")
    until(LocalEndpoint(client.home).has_daemon)
    client.new("lead", "hang")
    processes = processes_of(client)
    assert psutil.Process(foreground.pid) in processes
    foreground.kill()
    foreground.wait()
    assert survivors(processes)
    assert acpmux("daemon", "stop").stdout == "daemon stopped\n"
    assert survivors(processes) == []


def test_a_daemon_that_cannot_start_says_why(acpmux, home):
    (home / "config.json").write_text('{"defaultCapacity": 0}')
    error = acpmux("ls", code=1).stderr
    assert str(home / "config.json") in error
    assert "defaultCapacity" in error
    assert "Set ACPMUX_HOME" in acpmux("ls", env={"ACPMUX_HOME": str(home / "config.json")}, code=1).stderr


def test_the_schema_is_printed_without_a_daemon(acpmux, home):
    assert "_acpmux/set_turn_cap" in json.dumps(acpmux.json("daemon", "schema"))
    assert os.listdir(home) == ["config.json"]


def test_stop_warns_of_agents_on_a_machine_that_it_cannot_reach(acpmux, client, home, tmp_path):
    box = Box(tmp_path.resolve())
    (home / "config.json").write_text(json.dumps({"hosts": {"box": {"argv": box.argv}}}))
    try:
        client.new("lead", "hang", harness="scripted", host="box")
        box.cut()
        becomes(client, "lead", "unreachable")
        assert "box was unreachable, so lead may still be running" in acpmux("daemon", "stop").stderr
    finally:
        kill(*living_in(box.home))
