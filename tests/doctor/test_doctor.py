"""`acpmux doctor`, with nothing on its PATH: it must never find a real agent here."""

import json
import os
import shutil
import signal
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import psutil
import pytest

from acpmux_actors.cli.doctor import daemon, examine, files, probe
from acpmux_actors.client.local import LocalEndpoint
from acpmux_actors.client.shutdown import stop_daemon
from acpmux_actors.harness.agent.scripts import JOURNAL, TRAITS
from acpmux_actors.harness.live import read_lines
from acpmux_actors.presets import REAL
from acpmux_actors.store.schema import FORMAT
from acpmux_actors.system.home import Home
from tests.store.make_sample import SAMPLES

SCRIPTED = [sys.executable, "-P", "-m", "acpmux_actors.harness.agent"]
CRASHES = {"argv": [sys.executable, "-ISc", r"raise SystemExit('\x1b[2Jmissing libfoo')"]}
# As a real agent runs what the settings in its directory name.
LITTERS = {"argv": ["/bin/sh", "-c", ': >littered; exec "$@"', "sh", *SCRIPTED]}


def agent(**traits):
    return {"argv": SCRIPTED, "env": {TRAITS: json.dumps(traits), JOURNAL: "~/journal"}}


@pytest.fixture
def config():
    return {"harnesses": {"claude": agent()}}


@pytest.fixture
def doctor(acpmux, tmp_path):
    """Gives the checks by subject, and sees that nothing is left of its scratch home."""
    temporary = tmp_path / "tmp"
    temporary.mkdir()
    acpmux.env |= {"PATH": str(tmp_path / "nothing"), "HOME": str(tmp_path), "TMPDIR": str(temporary)}

    def run(code):
        result = acpmux.json("doctor", code=code)
        assert result["ok"] == (code == 0)
        assert all(check["remedy"] for check in result["checks"] if check["status"] == "problem")
        assert list(temporary.iterdir()) == []
        commands = [each.info["cmdline"] or [] for each in psutil.process_iter(["cmdline"])]
        assert [command for command in commands if str(temporary) in " ".join(command)] == []
        return {check["subject"]: check for check in result["checks"]}

    return run


def problems(checks):
    return {subject for subject, check in checks.items() if check["status"] == "problem"}


def test_one_working_agent_is_enough_and_no_prompt_or_process_is_left(doctor, client, tmp_path):
    checks = doctor(code=0)
    assert [checks["harness claude"][fact] for fact in ("installed", "starts", "steers", "tools")] == [
        True
    ] * 4
    for name in set(REAL) - {"claude"}:
        assert (checks[f"harness {name}"]["status"], checks[f"harness {name}"]["remedy"]) == (
            "note",
            REAL[name].install,
        )
    assert [entry.event for entry in read_lines(tmp_path / "journal")] == ["started", "opened", "chose"]
    endpoint = LocalEndpoint(client.home)
    assert not endpoint.has_daemon() and not endpoint.has_host()
    assert client.sessions() == []


@pytest.mark.parametrize("config", [{"harnesses": {"claude": agent(), "slow": agent(tools_seconds=0.5)}}])
def test_each_agent_gets_its_own_time_to_connect_to_the_tools(doctor):
    assert doctor(code=0)["harness slow"]["tools"]


BROKEN = {
    "defaultHarness": "gone",
    "harnesses": {
        "claude": agent(start="needs_login"),
        "deaf": agent(steering="none", ignores_tools=True),
        "crashes": CRASHES,
        "gone": {"argv": ["no-such-agent"]},
    },
}


@pytest.mark.parametrize("config", [BROKEN])
def test_each_broken_harness_and_each_session_without_tools_is_a_problem(client, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path / "nothing"))
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setattr(probe, "TOOLS_SECONDS", 0)
    client.new("lead", "go", harness="deaf", env={"HOME": str(tmp_path)})
    client.wait("lead")
    pid = client.status().pid
    findings = []
    examine(client.home, findings.append)
    checks = {each.subject: each.to_json() for each in findings if each.subject != "harness scripted"}
    assert problems(checks) == {"session lead", *(f"harness {name}" for name in BROKEN["harnesses"])}
    assert checks["harness claude"]["remedy"] == REAL["claude"].login
    assert "missing libfoo" in checks["harness crashes"]["detail"]
    assert [checks["harness deaf"][fact] for fact in ("starts", "steers", "tools")] == [True, False, False]
    assert checks["daemon"]["pid"] == client.status().pid == pid
    assert [each.name for each in client.sessions()] == ["lead"]


def test_a_bad_config_and_a_daemon_that_cannot_start_stop_no_other_check(doctor, acpmux, home):
    (home / "config.json").write_text('{"defaultCapacity": "\\u001b[2J"}')
    checks = doctor(code=1)
    assert problems(checks) == {"config", "daemon", "agents"}
    assert "defaultCapacity" in checks["config"]["detail"]
    assert checks["harness scripted"]["status"] == "ok"


def test_people_get_a_line_for_each_check_with_an_agents_words_made_harmless(doctor, acpmux, home):
    (home / "config.json").write_text(json.dumps({"harnesses": {"crashes": CRASHES}}))
    printed = acpmux("doctor", code=1).stdout
    assert "problem  harness crashes: does not start" in printed
    assert "\\x1b[2Jmissing libfoo" in printed
    assert printed.endswith("\n1 problem.\n")


def test_a_host_is_checked_through_the_homes_own_daemon_and_its_agents_are_left_alone(
    doctor, acpmux, client, config, home, tmp_path
):
    hosts = {
        "box": {"argv": [acpmux.program, "host", "--home", str(tmp_path / "box")]},
        "down": {"argv": [sys.executable, "-c", "raise SystemExit('no route to host')"]},
    }
    (home / "config.json").write_text(json.dumps(config | {"hosts": hosts}))
    client.new("far", harness="scripted", host="box", cwd=tmp_path)
    pid = client.info("far").pid
    checks = doctor(code=1)
    assert (problems(checks), checks["host box"]["status"]) == ({"host down"}, "ok")
    assert "no route to host" in checks["host down"]["detail"]
    assert [each.name for each in client.sessions()] == ["far"]
    assert client.info("far").pid == pid


def test_no_daemon_is_started_where_it_would_take_up_work_but_a_stopped_one_is_no_problem(client):
    client.new("lead", "hang", harness="scripted")
    endpoint = LocalEndpoint(client.home)
    stop_daemon(endpoint, keep_agents=True)
    _, unfinished = files.check_store(client.home)
    with daemon.reach(client.home, unfinished) as (reached, finding):
        assert (reached, finding.status, endpoint.has_daemon()) == (None, "problem", False)
        assert "1 session" in finding.detail
    stop_daemon(endpoint)
    assert files.check_store(client.home)[1] == 0


def test_a_daemon_that_hangs_is_reported(client, monkeypatch):
    monkeypatch.setattr("acpmux_actors.client.connection.GREETING_SECONDS", 0.1)
    pid = client.status().pid
    os.kill(pid, signal.SIGSTOP)
    try:
        with daemon.reach(client.home, 0) as (reached, finding):
            assert (reached, finding.status) == (None, "problem")
            assert "has not answered" in finding.detail
    finally:
        os.kill(pid, signal.SIGCONT)


def test_a_store_that_is_newer_or_damaged_is_a_problem(tmp_path):
    home = Home(tmp_path)

    def problem():
        finding, _ = files.check_store(home)
        assert finding.status == "problem"
        return finding.detail

    shutil.copy(SAMPLES / f"format-{FORMAT}.sqlite3", home.store)
    with closing(sqlite3.connect(home.store)) as db:
        db.executescript("UPDATE sessions SET record = substr(record, 1, 50)")
    assert "is damaged" in problem()
    with closing(sqlite3.connect(home.store)) as db:
        db.execute("PRAGMA user_version = 999")
    assert "format 999" in problem() and "Upgrade" in problem()
    Path(home.store).write_bytes(b"not a database " * 100)
    assert "not a database" in problem()


def test_a_home_that_is_open_full_or_no_folder_is_a_problem(tmp_path, monkeypatch):
    home = Home(tmp_path / "my home")
    home.create()
    monkeypatch.setattr(files, "LEAST_FREE_BYTES", 0)
    assert files.check_home(home).status == "ok"
    monkeypatch.setattr(files, "LEAST_FREE_BYTES", 1 << 62)
    assert "Make room" in files.check_home(home).remedy
    os.chmod(home.path, 0o755)
    assert f"chmod go-rwx '{home.path}'" in files.check_home(home).remedy
    (tmp_path / "file").touch()
    assert "not a folder" in files.check_home(Home(tmp_path / "file" / "home")).detail


@pytest.mark.parametrize("config", [{"harnesses": {"claude": LITTERS}}])
def test_agents_are_probed_away_from_the_current_project(doctor, tmp_path):
    (tmp_path / ".mcp.json").write_text("{}")
    assert doctor(code=0)["harness claude"]["starts"]
    assert not (tmp_path / "littered").exists()
