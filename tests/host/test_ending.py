import os
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from acpmux_actors.host import processes
from acpmux_actors.protocol.frames import Busy, Exited, Shutdown, Stop
from tests.host.rig import python, shell
from tests.rig.processes import is_running

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs a subreaper and /proc")


@pytest.fixture(autouse=True, params=["as it is", "as on macOS"])
def platform(request, monkeypatch):
    """Linux also runs the process code of macOS: psutil and lsof, and no adoption of orphans."""
    if request.param == "as on macOS":
        if sys.platform != "linux" or request.node.get_closest_marker("skipif"):
            pytest.skip("only on Linux, and not for what macOS cannot do")
        monkeypatch.setenv("AS_ON_MACOS", "1")


# Ignores SIGTERM and the end of input, as all that it starts does, and prints every pid.
STUBBORN = python("""
import os, signal, subprocess, time
signal.signal(signal.SIGTERM, signal.SIG_IGN)
print(os.getpid())
print(subprocess.Popen(["/bin/sleep", "60"], start_new_session=True, env={}).pid)
subprocess.run(["/bin/sh", "-c", "/bin/sleep 60 & echo $!"], env={})
subprocess.run(["/bin/sh", "-c", "/bin/sleep 60 & echo $!"], start_new_session=True)
print(0)
time.sleep(60)
""")


def start_stubborn(link, stream):
    link.start(stream, STUBBORN)
    pids = list(map(int, link.lines(stream, 5)[:4]))
    assert all(map(is_running, pids))
    return pids


def test_stop_ends_all_that_an_agent_started_and_nothing_else(link):
    doomed, spared = start_stubborn(link, "a"), start_stubborn(link, "b")
    assert "signal 9" in link.stop("a").detail
    assert not any(map(is_running, doomed))
    assert all(map(is_running, spared))


def test_an_agent_may_say_its_last_words(link):
    link.start("a", shell("trap 'echo bye; exit 0' TERM; sleep 60 & echo ready; wait"))
    link.lines("a")
    assert "code 0" in link.stop("a").detail
    assert link.lines("a") == ["bye"]


def test_an_agent_ends_even_if_the_disk_refuses_to_delete_its_record(rig, link):
    link.start("a", ["cat"])
    (record,) = Path(rig.home.file("processes")).iterdir()
    record.unlink()
    record.mkdir()
    assert link.stop("a").cause == "exit"


def test_an_agents_own_exit_ends_a_grandchild_that_holds_its_pipe(link):
    output, _ = link.run("a", shell("sleep 60 & echo $!; seq 20000"))
    pid, *numbers = map(int, output.split())
    assert numbers == list(range(1, 20001))
    assert not is_running(pid)


@pytest.mark.parametrize("by_signal", [False, True])
def test_a_host_that_leaves_takes_every_process_along(rig, link, by_signal):
    pids = start_stubborn(link, "a")
    rig.hosts[0].terminate() if by_signal else link.say(Shutdown())
    link.take(Exited, "a")
    assert rig.hosts[0].wait() == 0
    assert not any(map(is_running, pids))


@linux_only
def test_an_orphan_that_cut_every_tie_is_ended_at_shutdown(rig, link):
    output, _ = link.run("a", shell("env -i setsid sh -c 'sleep 60 & echo $!'"))
    assert is_running(int(output))
    link.say(Shutdown())
    rig.hosts[0].wait()
    assert not is_running(int(output))


def test_a_new_host_ends_what_a_dead_one_left_but_not_a_reused_pid(rig, link):
    pids = start_stubborn(link, "a")
    rig.hosts[0].kill()
    rig.hosts[0].wait()
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, start_new_session=True) as bystander:
        with open(rig.home.file("processes/earlier"), "w") as record:
            record.write(f"{bystander.pid} long ago")
        rig.start_host()
        assert bystander.poll() is None
    assert not any(map(is_running, pids))
    assert os.listdir(rig.home.file("processes")) == []


def test_fifty_agents_end_together_without_waiting_out_a_grace_each(rig):
    rig.start_host(grace=3600)
    link = rig.link()
    streams = [f"a{number}" for number in range(50)]
    for stream in streams:
        link.start(stream, ["cat"])
    link.send(*map(Stop, streams))
    assert {link.take(Exited).stream for _ in streams} == set(streams)


def test_on_macos_a_process_is_still_itself_after_the_clock_was_set(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "darwin")
        macos = runpy.run_path(processes.__file__)
    before = macos["describe"](os.getpid())
    created = psutil.Process.create_time
    monkeypatch.setattr(psutil.Process, "create_time", lambda self: created(self) + 2)  # as psutil does then
    assert macos["is_alive"](before)
    assert not macos["is_alive"](before._replace(born=macos["describe"](os.getppid()).born))


@pytest.mark.parametrize(
    ("options", "answer"),
    [
        pytest.param("process_group=0", Busy, id="command"),
        pytest.param("start_new_session=True, stdin=DEVNULL, stdout=PIPE", Busy, id="detached command"),
        pytest.param("stdin=DEVNULL", Exited, id="helper"),
        pytest.param("process_group=0, stdin=PIPE, stdout=PIPE", Exited, id="MCP server"),
    ],
)
def test_only_a_background_command_makes_an_agent_busy(link, options, answer):
    if "stdin=PIPE" in options and "AS_ON_MACOS" in os.environ and not shutil.which("lsof"):
        pytest.skip("needs lsof")
    link.start(
        "a", python(f"from subprocess import *; p = Popen(['sleep', '60'], {options}); print(); input()")
    )
    link.lines("a")
    link.send(Stop("a", unless_busy=True))
    assert isinstance(link.take(Busy | Exited), answer)
