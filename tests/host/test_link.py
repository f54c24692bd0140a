import msgpack
import psutil

from acpmux_actors.core.limits import MIB
from acpmux_actors.protocol.frames import VERSION, Ack, Exited, Hello, Lines, Skip, Stop, Write
from acpmux_actors.protocol.link import ACK_BYTES, MAGIC, Window, pack
from acpmux_actors.system import launch
from acpmux_actors.system.home import connect
from tests.host.rig import python
from tests.rig.processes import is_running
from tests.rig.waiting import until


def test_a_second_host_leaves_quietly(rig, link):
    second = launch.spawn("host", rig.home)
    assert (launch.complaint(second), second.wait()) == ("", 0)
    assert link.run("a", ["echo", "still here"])[0] == "still here\n"


def test_a_new_link_replaces_the_old_and_gets_only_what_it_missed(rig, link):
    link.start("a", ["cat"])
    link.send(Write("a", b"one\n"))
    assert link.lines("a") == ["one"]
    stored = link.window.received
    link.send(Write("a", b"two\n"))
    assert link.lines("a") == ["two"]

    again = rig.link(window=Window(link.window.sent, stored), run=link.welcome.run)
    assert link.ends()
    assert again.welcome.received == 3
    again.socket.sendall(pack(Write("a", b"two\n"), stored, 3))
    again.send(Skip(), Write("a", b"three\n"))
    assert again.lines("a", 2) == ["two", "three"]


def test_a_daemon_from_another_run_gets_a_clean_host(rig, link):
    old = link.start("a", ["cat"])
    fresh = rig.link(run="another")
    assert fresh.welcome.received == 0
    assert fresh.welcome.run != link.welcome.run
    fresh.start("a", ["cat"])
    until(lambda: not is_running(old.pid))
    fresh.send(Write("a", b"new\n"))
    assert fresh.lines("a") == ["new"]
    assert (fresh.window.received, fresh.inbox) == (2, [])


def test_another_version_or_noise_disturbs_nothing(rig, link):
    link.start("a", ["cat"])
    stranger = rig.link(version=VERSION + 1)
    assert stranger.welcome.version == VERSION
    assert stranger.ends()
    with connect(rig.home.link_socket) as noise:
        noise.sendall(b"hello?")
        while noise.recv(4096):
            pass
    link.send(Write("unknown", b"lost\n"), Stop("unknown"), Write("a", b"kept\n"))
    assert link.lines("a") == ["kept"]


def test_another_version_is_told_only_the_fields_that_every_version_reads(rig, link):
    link.run("a", ["true"], tree_env={"KEY": "secret"})
    with connect(rig.home.link_socket) as old:
        old.sendall(MAGIC + pack(Hello(1, "", 0, False, None)))
        *_, kind, fields = msgpack.unpackb(old.makefile("rb").read().removeprefix(MAGIC))
    assert (kind, fields[0], len(fields)) == ("Welcome", VERSION, 4)


def test_an_agent_that_does_not_read_blocks_nothing_and_is_acknowledged_in_bulk(link):
    link.start("deaf", ["sleep", "60"])
    link.send(Write("deaf", b"small\n"))
    assert link.run("other", ["echo", "hi"])[0] == "hi\n"
    assert not any(isinstance(frame, Ack) for frame in link.inbox)
    link.send(*[Write("deaf", bytes(ACK_BYTES))] * 4)
    link.take(Ack)
    assert link.stop("deaf").writes == 5


def test_at_its_bound_the_host_stops_reading_and_drops_nothing(link):
    link.start("a", python("import sys\nfor n in range(20_000): sys.stdout.write('%999d\\n' % n)"))
    while sum(len(frame.data) for frame in link.inbox) < 7 * MIB:
        link.receive()
    link.falls_silent(0.2)
    assert sum(len(frame.data) for frame in link.inbox) < 9 * MIB
    while not isinstance(link.inbox[-1], Exited):
        link.say(Ack())
        link.receive()
    numbers = b"".join(frame.data for frame in link.inbox if isinstance(frame, Lines)).split()
    assert list(map(int, numbers)) == list(range(20_000))


def test_a_line_bigger_than_the_bound_passes_both_ways(link):
    line = b"x" * (10 * MIB) + b"\n"
    link.start("a", ["cat"])
    link.send(Write("a", line))
    assert link.take(Lines).data == line


def test_an_idle_host_never_wakes(link):
    link.run("brief", ["true"])
    link.start("a", ["cat"])
    host = psutil.Process(link.welcome.pid)
    link.falls_silent(0.1)
    before = host.num_ctx_switches()
    link.falls_silent(0.2)
    assert host.num_ctx_switches() == before
