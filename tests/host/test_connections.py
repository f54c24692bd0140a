"""The MCP relay, and a host on another machine."""

import json
import os
import socket
import subprocess
import sys

import pytest

from acpmux_actors.host import paths
from acpmux_actors.protocol.frames import Ack, Closed, Exited, Opened, Shutdown, Stop, Write
from acpmux_actors.system import launch
from acpmux_actors.system.home import connect
from acpmux_actors.system.peers import peer_lineage
from tests.host.rig import NAME, PATIENCE, Link, python, shell
from tests.rig.processes import is_running
from tests.rig.waiting import until

SERVE_STDIO = """
import sys
from acpmux_actors.host.stdio import serve_stdio
sys.exit(serve_stdio(sys.argv[1]))
"""
RUN_WHAT_COMES = python(
    "import json, subprocess; subprocess.run(json.loads(input())); print('done'); input()"
)


@pytest.fixture
def relay(link):
    argv = link.start("a", ["cat"]).relay
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        yield process


def test_the_relay_carries_bytes_both_ways_until_its_input_ends(link, relay):
    stream, agent = link.take(Opened)
    assert (stream.split("/")[0], agent) == ("a", "a")
    big = b"x" * 2_000_000 + b"\n"
    link.send(Write(stream, big))
    relay.stdin.write(b"request\n")
    relay.stdin.flush()
    assert link.lines(stream) == ["request"]
    assert relay.stdout.readline() == big
    relay.stdin.close()
    assert link.take(Closed).stream == stream
    assert relay.wait() == 0


def test_stop_closes_a_relay_after_what_was_written(link, relay):
    stream = link.take(Opened).stream
    link.send(Write(stream, b"x" * 1_000_000), Stop(stream))
    assert len(relay.stdout.read()) == 1_000_000
    assert link.take(Closed).stream == stream


def test_a_relay_closes_before_its_agent_exits(link, relay):
    link.take(Opened)
    link.send(Stop("a"))
    assert [type(link.take(Closed | Exited)) for _ in range(2)] == [Closed, Exited]
    assert relay.wait() == 0


def test_an_agent_cannot_open_another_agents_relay(link):
    victim = link.start("a", ["cat"])
    link.start("b", RUN_WHAT_COMES)
    link.send(Write("b", json.dumps(victim.relay).encode() + b"\n"))
    assert link.lines("b") == ["done"]
    assert link.inbox == []


def test_a_remote_host_carries_commands_and_says_whose_they_are(rig):
    rig.start_host("--remote")
    link = rig.link()
    with connect(rig.home.socket) as command:
        stream, agent = link.take(Opened)
        assert (stream.split("/")[0], agent) == ("command", None)
        command.sendall(b"ls\n")
        assert link.lines(stream) == ["ls"]
        link.send(Write(stream, b"none\n"))
        assert command.recv(100) == b"none\n"
    assert link.take(Closed).stream == stream

    orphan = """
import os, socket, time
if not os.fork():
    os.setsid()
    parent = os.getpid()
    if os.fork(): os._exit(0)
    while os.getppid() == parent: time.sleep(0.001)
    os.chdir(os.environ["ACPMUX_HOME"])
    command = socket.socket(socket.AF_UNIX)
    command.connect("acpmux.sock")
time.sleep(60)
"""
    link.start("a", python(orphan))
    assert link.take(Opened).agent == "a"


def test_agents_outlive_the_stdio_link_to_their_host(rig):
    def dial(**hello):
        near, far = socket.socketpair()
        near.sendall(NAME.encode() + b"\n")
        with far:
            process = subprocess.Popen([sys.executable, "-c", SERVE_STDIO, rig.folder], stdin=far, stdout=far)
        return process, Link(near, rig.cwd, **hello)

    first, link = dial()
    link.start("a", ["cat"])
    link.socket.close()
    assert first.wait() == 0
    second, link = dial(window=link.window, run=link.welcome.run)
    link.send(Write("a", b"again\n"))
    answer = link.lines("a")
    link.say(Shutdown())
    assert (answer, second.wait()) == (["again"], 0)
    until(lambda: not is_running(link.welcome.pid))


def test_a_command_is_cut_off_with_its_link_and_the_next_waits_for_another(rig):
    rig.start_host("--remote")
    link = rig.link()
    with connect(rig.home.socket) as command:
        link.take(Opened)
        link.socket.close()
        assert command.recv(1) == b""
    with connect(rig.home.socket) as command:
        command.sendall(b"ls\n")
        link = rig.resume(link)
        assert link.lines(link.take(Opened).stream) == ["ls"]


def test_a_remote_host_keeps_an_agents_last_words_until_they_are_acknowledged(rig, tmp_path):
    host = rig.start_host("--remote", linger=0.5)
    link = rig.link()
    pid = link.start("a", shell("until [ -e go ]; do sleep 0.01; done; echo last words")).pid
    link.socket.close()
    (tmp_path / "go").touch()
    until(lambda: not is_running(pid))
    with pytest.raises(subprocess.TimeoutExpired):
        host.wait(1)
    link = rig.resume(link)
    assert link.lines("a") == ["last words"]
    link.take(Exited)
    link.say(Ack())
    link.socket.shutdown(socket.SHUT_WR)
    assert host.wait(PATIENCE) == 0


@pytest.mark.parametrize("work", [None, "worktrees/branch", "conversation"])
def test_a_tethered_host_leaves_with_its_holder_and_takes_along_a_home_that_holds_nothing(rig, work):
    host = rig.start_host("--remote")
    if work:
        os.makedirs(rig.home.file(f"{work}/folder"))
    with connect(paths.tether_socket(rig.home)):
        link = rig.link()
        pid = link.start("a", ["cat"]).pid
    assert host.wait(PATIENCE) == 0
    assert not is_running(pid)
    assert os.listdir(rig.folder) == ([os.path.basename(rig.home.path)] if work else [])


@pytest.mark.parametrize("holder", ["host", "daemon"])
def test_a_home_in_local_use_is_not_served_to_another_machine(rig, holder):
    lock = launch.try_lock(rig.home.lock)
    if holder == "host":
        rig.start_host()
    argv = [sys.executable, "-c", SERVE_STDIO, rig.folder]
    done = subprocess.run(argv, input=NAME.encode() + b"\n", capture_output=True)
    os.close(lock)
    assert (done.returncode, done.stdout) == (1, b"")
    assert b"a daemon was started in" in done.stderr


def test_a_peer_has_a_lineage_only_while_it_lives(tmp_path):
    with socket.socket(socket.AF_UNIX) as listener, pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path)
        listener.bind("s")
        listener.listen()
        code = "import socket, sys; s = socket.socket(socket.AF_UNIX); s.connect('s'); sys.stdin.read()"
        with subprocess.Popen([sys.executable, "-IS", "-c", code], stdin=subprocess.PIPE) as peer:
            connection, _ = listener.accept()
            assert peer_lineage(connection)[:3] == [peer.pid, os.getpid(), os.getppid()]
        with connection:
            assert peer_lineage(connection) == []
