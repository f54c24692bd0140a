"""A home in which the last release is at work, met by this version."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from tests.rig.processes import kill, processes_of, survivors
from tests.rig.release import CHECKOUT, unpack
from tests.rig.waiting import until


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    return unpack(tmp_path_factory.mktemp("release")) or pytest.skip("needs the repository's history")


@pytest.fixture
def old(site, release):
    """The release's command. Its daemon runs from `site.folder / "installed"`, and has `idle` and `busy`."""
    (site.home / "config.json").write_text(json.dumps({"defaultHarness": "scripted"}))
    os.symlink(release, site.folder / "installed")
    env = site.acpmux.env | {"PYTHONPATH": str(site.folder / "installed")}

    def run(*args):
        argv = [sys.executable, "-P", "-m", "acpmux_actors", *args]
        subprocess.run(argv, env=env, cwd=site.project, stdin=subprocess.DEVNULL, check=True)

    run("new", "-n", "idle", "echo before")
    run("wait", "idle")
    run("new", "-n", "busy", "hang")
    run("send", "busy", "--no-wait", "echo queued")
    return run


def has_kept_everything(site):
    assert site.client.ask("idle", "spawn child echo with tools").text
    assert site.client.wait("idle", tree=True).state == "done"
    assert site.said("idle")[0] == "before" and site.said("idle/child") == ["with tools"]
    assert site.outcomes("busy")[0] == "interrupted"
    delivered = site.client.events("busy", kinds=["user_message"])
    assert len(delivered) + len(site.client.info("busy").queue) >= 2
    assert any("queued" in json.dumps(each) for each in [*delivered, *site.client.info("busy").queue])
    return True


def test_restart_refuses_to_cut_turns_unless_forced_and_then_replaces_the_host(site, old):
    processes = processes_of(site.client)
    error = site.acpmux.json("daemon", "restart", code=1)["error"]
    assert (error["reason"], error["sessions"]) == ("daemon.busy", ["busy"]) and "--force" in error["message"]
    assert survivors(processes) == processes

    site.acpmux("daemon", "restart", "--force")
    assert survivors(processes) == []
    assert has_kept_everything(site)


def test_restart_needs_no_force_once_the_turns_have_ended(site, old):
    old("session", "cancel", "busy")
    until(lambda: site.outcomes("busy"))
    site.acpmux("daemon", "restart")
    assert has_kept_everything(site)


def test_a_daemon_that_the_old_host_revives_from_the_new_files_replaces_that_host(site, old):
    daemon, host = site.daemon, site.host
    (site.folder / "installed").unlink()  # which leaves this version
    kill(daemon)
    until(lambda: not survivors([host]))
    assert has_kept_everything(site)


def test_stop_ends_an_old_host_that_has_no_daemon(site, old):
    processes = processes_of(site.client)
    site.client.call("_acpmux/shutdown", keepAgents=True)
    until(lambda: not survivors(processes[:1]))
    assert site.acpmux("daemon", "stop").stdout == "daemon stopped\n"
    assert survivors(processes) == []
    assert has_kept_everything(site)


def test_doctor_does_not_take_an_old_daemons_store_for_a_new_one(site, old):
    found = {each["subject"]: each for each in site.acpmux.json("doctor", code=1)["checks"]}
    assert "format" not in found["store"]["detail"] and "daemon restart" in found["daemon"]["remedy"]


def test_until_the_restart_each_command_works_or_says_to_restart(site, old):
    commands = ["ls", "tree", "pending", "last idle", "send idle hello", "wait idle", "session info busy"]
    commands += [
        "run hello",
        "new -n another",
        "timeline idle -o t.svg",
        "session rm idle",
        "daemon status",
        "daemon stop",
    ]
    for command in commands:
        done = site.acpmux(*command.split(), code=None)
        assert done.returncode == 0 or "acpmux daemon restart" in done.stderr, (command, done.stderr)


def test_a_sandboxed_agent_starts_under_a_host_whose_installation_has_moved(site):
    def run(folder, *args):
        argv, env = [sys.executable, "-P", "-m", "acpmux_actors", *args], {"PYTHONPATH": str(folder)}
        subprocess.run(
            argv, env=site.acpmux.env | env, cwd=site.project, stdin=subprocess.DEVNULL, check=True
        )

    (site.home / "config.json").write_text(json.dumps({"defaultHarness": "scripted"}))  # with no journal
    before, after = site.folder / "before", site.folder / "after"
    shutil.copytree(CHECKOUT / "acpmux_actors", before / "acpmux_actors")
    run(before, "new", "-n", "busy", "hang")
    host = site.host
    run(before.rename(after), "daemon", "restart")
    run(after, "run", "--policy", "sandboxed", "echo hi")
    assert survivors([host]) == [host]
