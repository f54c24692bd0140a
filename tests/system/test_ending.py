"""Agents and commands that will not start or will not stop."""

import json
import signal
import subprocess
import sys

import psutil
import pytest

from tests.rig.processes import processes_of, survivors
from tests.rig.waiting import PATIENCE_SECONDS, until


@pytest.fixture
def bystander(site):
    """A process of the person's, with the same home and directory as the agents."""
    argv = [sys.executable, "-c", "input()"]
    with subprocess.Popen(argv, stdin=subprocess.PIPE, cwd=site.project, env=site.acpmux.env) as process:
        yield process
        process.kill()


def start_stubborn(site):
    """Returns the agent's process and its child."""
    site.new("lead")
    site.client.ask("lead", "spawn stubborn go")
    site.strays += map(psutil.Process, until(lambda: site.notes("lead/stubborn"))[0])
    return list(site.strays)


def test_an_agent_that_ignores_a_cancel_is_ended_with_all_that_it_started(site, bystander):
    doomed = start_stubborn(site)
    others = [psutil.Process(pid) for pid in (bystander.pid, site.client.info("lead").pid)]

    site.client.cancel("lead/stubborn")
    until(lambda: site.outcomes("lead/stubborn"))
    until(lambda: not survivors(doomed))
    site.client.wait("lead")
    assert survivors(others) == others
    assert site.outcomes("lead/stubborn") == ["interrupted"]
    assert site.client.set_capacity("lead").active == 0
    (report,) = site.seen("lead")[1:]
    assert "interrupted" in report and report.endswith("half done")


def test_stop_leaves_none_of_a_stubborn_agents_processes_and_touches_no_other(site, bystander):
    start_stubborn(site)
    site.acpmux.start("new", "-n", "never-ready")
    until(lambda: site.journal("never-ready", "started"))
    processes = processes_of(site.client)
    assert set(site.strays) < set(processes)

    site.acpmux("daemon", "stop")
    assert survivors(processes) == []
    assert bystander.poll() is None
    assert site.outcomes("lead/stubborn") == ["interrupted"]
    assert [(each.name, bool(each.paused)) for each in site.client.sessions()] == [
        ("lead", True),
        ("lead/stubborn", True),
    ]


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_to_a_foreground_daemon_is_a_stop(site, number):
    foreground = site.acpmux.start("daemon", "run")
    until(site.is_listening)
    site.new("solo", "hang")
    processes = processes_of(site.client)

    foreground.send_signal(number)
    assert foreground.wait() == 0
    until(lambda: not survivors(processes))
    assert site.outcomes("solo") == ["interrupted"] and site.client.info("solo").paused


def test_a_start_that_hangs_fails_with_the_end_of_stderr_and_leaves_nothing(site):
    site.new("lead")
    hanging = ["sh", "-c", "echo $$ > pid; echo waiting for a licence server >&2; exec sleep 600"]
    site.configure(harnesses={"hanging": {"argv": hanging}}, agentStartTimeoutMs=1000)

    error = site.acpmux.json("new", "-n", "lane", "--parent", "lead", "-m", "hanging", "go", code=1)["error"]
    assert error["reason"] == "start.failed"
    assert "agentStartTimeoutMs" in error["message"] and "waiting for a licence server" in error["message"]
    assert not psutil.pid_exists(int((site.project / "pid").read_text()))
    assert site.client.set_capacity("lead").active == 0
    site.configure(agentStartTimeoutMs=90_000)
    assert site.new("lane", parent="lead", cwd=None).name == "lead/lane"


def test_notify_command_gets_one_json_event_and_may_act_for_the_person(site):
    record = site.folder / "events"
    allow = 'test "$ACPMUX_HOME" = "$1" && "$0" session allow solo'  # and never in another home
    script = f'e=$(cat); echo "$e" >> {record}; case $e in *needs_person*) {allow};; esac'
    command = ["sh", "-c", script, site.acpmux.program, str(site.home.resolve())]
    site.configure(notifyCommand=command, permissionPolicy="ask")
    site.new("solo", "ask Delete $(everything)")

    assert site.client.wait("solo", timeout=PATIENCE_SECONDS).text == "allowed"
    until(lambda: record.read_text().count("\n") == 2)
    asked, quiet = map(json.loads, record.read_text().splitlines())
    assert (asked["event"], asked["name"], asked["title"]) == ("needs_person", "solo", "Delete $(everything)")
    assert (quiet["event"], quiet["name"]) == ("tree_quiet", "solo")


@pytest.mark.parametrize(
    ("command", "logged"),
    [(["sleep", "600"], ""), (["sh", "-c", "exit 3"], "3"), (["no-such-notifier"], "no-such-notifier")],
    ids=["slow", "failing", "missing"],
)
def test_a_bad_notify_command_holds_up_nothing_and_is_gone_after_a_stop(site, command, logged):
    site.configure(notifyCommand=command)
    site.new("solo")
    for number in range(20):
        assert site.client.ask("solo", f"echo {number}").text == str(number)

    if logged:
        lines = (site.home / "daemon.log").read_text
        until(lambda: any(logged in line.partition("notifyCommand")[2] for line in lines().splitlines()))
    site.strays += processes_of(site.client)
    assert len(site.strays) < 12
    site.acpmux("daemon", "stop")
    until(lambda: not survivors(site.strays))
