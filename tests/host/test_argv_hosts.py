"""A real daemon, and a host behind a command that stands for ssh."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from acpmux_actors import scratch
from acpmux_actors.client.local import LocalEndpoint
from acpmux_actors.client.shutdown import stop_daemon
from acpmux_actors.core.errors import Refusal
from acpmux_actors.protocol import frames
from acpmux_actors.protocol.link import MAGIC, pack
from tests.rig.machines import AGENT, Gates, becomes, box, config, configure, failure_to_start, outcomes, said
from tests.rig.processes import is_running, kill, living_in
from tests.rig.repos import new_repo
from tests.rig.waiting import PATIENCE_SECONDS, until

__all__ = ["box", "config"]

HASTY_DAEMON = """
import sys
from acpmux_actors.actors.session import removal
from acpmux_actors.daemon import main
from acpmux_actors.daemon.dialer import link_connection, link_process, route, supervisor
from acpmux_actors.system.home import Home
from acpmux_actors.daemon.server import Server
serve = Server.serve
Server.serve = lambda self: exec(sys.argv[2]) or serve(self)  # by then, the local host has answered
main.run(Home(sys.argv[1]), foreground=True)
"""


@pytest.fixture
def gates(tmp_path):
    return Gates(tmp_path)


@pytest.fixture
def log(tmp_path):
    return tmp_path / "hasty.log"


@pytest.fixture
def hasty_daemon(client, log):
    """Starts the home's daemon with some of the dialer's constants changed."""
    daemons = []

    def start(changes):
        argv = [sys.executable, "-c", HASTY_DAEMON, client.home.path, changes]
        with log.open("a") as stderr:
            daemons.append(subprocess.Popen(argv, stderr=stderr))
        until(LocalEndpoint(client.home).has_daemon)
        return daemons[-1]

    yield start
    stop_daemon(LocalEndpoint(client.home))
    for daemon in daemons:
        daemon.wait(PATIENCE_SECONDS)


def restart(client):
    stop_daemon(LocalEndpoint(client.home), keep_agents=True)
    client.close()


def test_tools_permissions_steering_and_the_cap_work_from_another_machine(client, gates):
    client.new("lead", host="box", policy="ask")
    client.send("lead", "spawn kid echo done\nask Edit")
    client.new("near", parent="lead", host="local")
    (request,) = until(client.pending)
    client.allow(request.name)
    assert client.wait("lead", tree=True).state == "done"
    assert "allowed" in said(client, "lead")
    hosts = {summary.name: summary.host for summary in client.sessions()}
    assert hosts == {"lead": "box", "lead/kid": "box", "lead/near": None}

    client.set_policy("lead", "approve-all")
    client.send("lead", gates.stop_at("a"))
    gates.reached("a")
    assert client.send("lead", "echo steered", steer=True).delivery == "steered"
    client.set_turn_cap("lead", 1)
    assert client.send("lead", "echo held", from_agent="other").delivery == "held"
    until(lambda: "Turn cap reached" in str(client.events("lead", kinds=["user_message"])))
    gates.open("a")
    client.wait("lead")
    assert "steered" in said(client, "lead")
    assert client.last("lead").text == "held"


def test_an_agent_gets_its_machines_directory_and_environment_and_nothing_of_ours(client, box, tmp_path):
    (box.home / "code/app").mkdir(parents=True)
    hosts = {"box": {"argv": box.argv, "dirs": {str(tmp_path): str(box.home / "code")}}}
    configure(client, hosts=hosts, harnesses={"scripted": {"env": {"CONFIGURED": "yes"}}})
    client.new("a", host="box", cwd=tmp_path / "app", env={"OURS": "secret"})
    folder, *lines = client.ask("a", "sh pwd; env").text.splitlines()
    env = dict(line.split("=", 1) for line in lines)
    assert folder == str(box.home / "code/app")
    names = {name for name in env if not name.startswith(("ACPMUX_", "__CF"))}
    assert names - {"PWD", "OLDPWD", "SHLVL", "_", "LC_CTYPE", "TMPDIR"} == {
        "PATH",
        "HOME",
        "WHERE",
        "CONFIGURED",
        "GIT_CEILING_DIRECTORIES",
    }
    assert f"{box.home}/code/lost does not exist" in failure_to_start(
        client, "b", host="box", cwd=tmp_path / "lost"
    )


def test_a_worktree_is_made_there_and_removed_even_after_its_host_has_left(client, box):
    repository = new_repo(box.home / "repository", {"file": ""})
    configure(client, idleAgentMs=0)
    summary = client.new("a", host="box", cwd=repository, worktree=True)
    assert Path(summary.cwd).is_relative_to(box.home)
    assert client.ask("a", "sh git branch --show-current").text.strip() == summary.branch
    until(lambda: not living_in(box.home, AGENT))
    stop_daemon(LocalEndpoint(client.home))
    client.close()
    client.remove("a")
    until(lambda: not os.path.exists(summary.cwd))


def test_a_turn_outlives_its_link_and_keeps_its_slot(client, box, gates):
    client.new("lead", capacity=1)
    client.new(
        "lane",
        f"echo before\n{gates.stop_at('a')}\nstream 300",
        parent="lead",
        host="box",
    )
    gates.reached("a")
    box.cut()
    becomes(client, "lead/lane", "unreachable")
    assert client.send("lead/lane", "echo after", from_agent="other").delivery == "queued"
    assert client.set_capacity("lead").active == 1
    gates.open("a")
    box.mend()
    assert client.wait("lead", tree=True).state == "done"
    assert said(client, "lead/lane").split() == ["before", *map(str, range(300)), "after"]
    assert set(outcomes(client, "lead/lane")) == {"completed"}


def test_a_cancel_settles_at_once_and_is_enforced_when_the_link_returns(client, box, gates):
    client.new("a", gates.stop_at("a"), host="box")
    gates.reached("a")
    box.cut()
    becomes(client, "a", "unreachable")
    client.cancel("a")
    assert outcomes(client, "a") == ["interrupted"]
    assert living_in(box.home, AGENT)
    box.mend()
    until(lambda: not living_in(box.home, AGENT))


def test_a_machine_that_comes_back_without_its_agents_interrupts_their_turns_once(client, box, gates):
    client.new("a", gates.stop_at("a"), host="box")
    gates.reached("a")
    box.cut()
    kill(*living_in(box.home))
    box.mend()
    assert "sh sh" in client.ask("a", "recall").text
    assert outcomes(client, "a") == ["interrupted", "completed"]


def test_an_agents_command_comes_back_after_a_drop_and_after_a_restart(client, box, tmp_path):
    (seen := tmp_path / "seen").touch()

    def follows(word):
        client.ask("near", word)
        until(lambda: f"You said: {word}" in seen.read_text())

    client.new("near", shared=True)
    client.new("far", f"sh acpmux session capacity far 5\nsh acpmux session tail -f near >{seen}", host="box")
    follows("one")
    follows("two")  # by now it only listens
    box.cut()
    box.mend()
    follows("three")
    restart(client)
    follows("four")
    assert seen.read_text().count("You said") == 4
    assert "exit 5" in said(client, "far")  # it is an agent there too
    assert not list(box.home.glob("**/store.sqlite3"))


def test_an_agent_whose_host_is_really_on_this_machine_cannot_pass_for_the_person(client):
    disguise = f"env -u ACPMUX_SESSION_TOKEN ACPMUX_HOME={client.home.path}"
    client.new("far", f"sh {disguise} acpmux session capacity far 99", host="box")
    client.wait("far")
    assert "Only the person may" in said(client, "far")
    assert client.set_capacity("far").capacity == 10


def test_two_homes_share_a_machine_and_each_stop_leaves_nothing_of_its_own(client, config, box, gates):
    client.new("a", gates.stop_at("a"), host="box")
    gates.reached("a")
    with scratch(config) as other:
        other.new("a", "hang", host="box")
    gates.open("a")
    client.wait("a")
    assert outcomes(client, "a") == ["completed"]
    stop_daemon(LocalEndpoint(client.home))
    until(lambda: not living_in(box.home))


def test_a_stop_reaches_a_host_whose_link_is_down_between_two_dials(client, box, hasty_daemon, log):
    hasty_daemon("supervisor.FIRST_DELAY_S = supervisor.LONGEST_DELAY_S = 600")
    client.new("a", host="box")
    box.cut()
    until(lambda: "No route to host" in log.read_text())
    box.mend()
    stop_daemon(LocalEndpoint(client.home))
    until(lambda: not living_in(box.home))


def test_a_dial_that_fails_gives_the_cause_and_the_remedy_and_frees_the_slot(client, box, tmp_path):
    (tmp_path / "newer").write_bytes(MAGIC + pack(frames.Welcome(frames.VERSION + 1, "run", 0, 1)))
    client.new("lead", capacity=1)
    for login, expected in {
        "echo 'Permission denied (publickey).' >&2; exit 255": ["(publickey)", "code 255", "log in"],
        "exec acpmux-that-is-missing host": ["not found", "Install acpmux-actors there"],
        "echo Welcome to the box; exec sleep 0.1": ["'Welcome to the box", "start-up files"],
        f"cat {tmp_path}/newer; exit": [f"version {frames.VERSION + 1}", "Install the same version"],
    }.items():
        box.login.write_text(login)
        message = failure_to_start(client, "a", host="box")
        assert all(part in message for part in expected), message
    assert len(box.dials) == 4  # a host that nobody needs is not dialled again
    reply = client.ask("lead", 'call Agent {"name": "a", "message": "hi", "host": "box"}').text
    assert "same version" in reply
    assert client.set_capacity("lead").active == 0
    configure(client, hosts={"box": {"argv": ["no-such-ssh"]}})
    assert "'no-such-ssh' could not be run" in failure_to_start(client, "a", host="box")


def test_a_new_session_does_not_wait_for_the_next_redial(client, box, hasty_daemon, log):
    hasty_daemon("supervisor.FIRST_DELAY_S = supervisor.LONGEST_DELAY_S = 600")
    client.new("a", host="box")
    box.cut()
    until(lambda: "No route to host" in log.read_text())
    box.mend()
    client.new("b", host="box")
    assert client.info("a").status == "idle"


def test_a_link_that_keeps_dropping_fails_the_start(client, box, tmp_path, hasty_daemon):
    hasty_daemon("supervisor.FIRST_DELAY_S = 0.01")
    (tmp_path / "welcome").write_bytes(MAGIC + pack(frames.Welcome(frames.VERSION, "run", 0, 1)))
    box.login.write_text(f"cat {tmp_path}/welcome; exit")
    assert "keeps dropping" in failure_to_start(client, "a", host="box")


def test_a_dial_that_hangs_times_out_and_is_ended(client, box, hasty_daemon):
    hasty_daemon("route.DIAL_S, link_process.EXIT_S = 0.3, 0")
    box.login.write_text("echo 'Connecting...' >&2; sleep 600")
    assert "did not answer within" in failure_to_start(client, "a", host="box")
    until(lambda: not living_in(box.home))


def test_a_hanging_dial_holds_up_no_start_and_dies_with_its_daemon(client, box, hasty_daemon):
    client.new("a", host="box")
    restart(client)
    box.login.write_text("sleep 600")
    daemon = hasty_daemon("")
    assert client.info("a").status == "unreachable"
    client.new("near")
    until(lambda: len(box.dials) == 2)
    daemon.kill()
    until(lambda: not is_running(box.dials[1]))
    box.mend()


def test_a_link_that_dies_in_silence_is_replaced(client, box, gates, hasty_daemon):
    hasty_daemon("link_connection.QUIET_S = 0.5")
    client.new("a", f"{gates.stop_at('a')}\necho done", host="box")
    gates.reached("a")
    os.kill(frozen := box.dials[-1], signal.SIGSTOP)
    gates.open("a")
    client.wait("a")
    assert (client.last("a").text.strip(), outcomes(client, "a")) == ("done", ["completed"])
    until(lambda: not is_running(frozen))


def test_a_removal_does_not_wait_out_the_dial_to_a_frozen_host(client, box, gates, hasty_daemon):
    hasty_daemon("link_connection.QUIET_S, route.DIAL_S, removal.RECONNECT_MS = 0.5, 600, 1")
    repository = new_repo(box.home / "repository", {"file": ""})
    worktree = client.new("a", gates.stop_at("a"), host="box", cwd=repository, worktree=True).cwd
    gates.reached("a")
    (host,) = living_in(box.home, "acpmux_actors.host")
    host.suspend()
    (kept,) = client.remove("a").kept
    assert "its host has not answered" in kept.reason
    host.resume()
    until(lambda: not os.path.exists(worktree))


def test_a_host_that_was_removed_from_the_settings_is_named(client, box):
    configure(client, idleAgentMs=0)
    client.new("a", host="box")
    until(lambda: not living_in(box.home, AGENT))
    configure(client, hosts={})
    with pytest.raises(Refusal, match=r"No host is named 'box'.*config\.json"):
        client.ask("a", "hi")


def test_the_host_command_run_by_hand_says_what_it_is_for(acpmux, tmp_path):
    assert "`hosts` entry" in acpmux("host", "--home", tmp_path, input="hello\n", code=1).stderr
