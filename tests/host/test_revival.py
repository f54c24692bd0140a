import select
import shutil
import time

import psutil
import pytest

from acpmux_actors.protocol.frames import Goodbye, Shutdown
from acpmux_actors.system.home import listen
from acpmux_actors.system.peers import peer_lineage
from tests.host.rig import PATIENCE, UNWRITABLE_LOG
from tests.rig.processes import is_running


@pytest.fixture
def revived(rig):
    """Each daemon that the host starts connects here, and dies when its connection closes."""
    with listen(rig.home.file("revived.sock")) as listener:
        listener.settimeout(PATIENCE)
        yield listener


def test_a_dead_daemon_is_revived_and_outlives_the_host(rig, revived):
    host = rig.start_host()
    link = rig.link(revive=True, env={"KEY": "the dead daemon's"})
    agent = link.start("a", ["cat"])
    link.socket.close()
    with revived.accept()[0] as daemon:
        pid, parent, *_ = peer_lineage(daemon)
        assert parent == host.pid
        assert psutil.Process(pid).environ()["KEY"] == "the dead daemon's"
        assert is_running(agent.pid)
        rig.resume(link).say(Shutdown())
        host.wait()
        assert is_running(pid)


@pytest.mark.parametrize("limits", [":", UNWRITABLE_LOG], ids=["with a log", "on a full disk"])
def test_a_daemon_that_keeps_dying_gets_three_tries_a_period(rig, revived, limits):
    rig.start_host(limits=limits)
    link = rig.link(revive=True)
    began = time.monotonic()
    link.socket.close()
    for _ in range(4):
        revived.accept()[0].close()
    assert time.monotonic() - began >= 1
    rig.resume(link).say(Shutdown())


@pytest.mark.parametrize("revive", [True, False])
def test_a_daemon_that_left_on_purpose_or_did_not_ask_stays_gone(rig, revived, revive):
    host = rig.start_host(linger=0.3)
    link = rig.link(revive=revive)
    if revive:
        link.say(Goodbye())
    link.socket.close()
    assert host.wait(PATIENCE) == 0
    assert not select.select([revived], [], [], 0)[0]


def test_a_host_with_agents_waits_for_a_daemon_until_its_home_is_deleted(rig):
    host = rig.start_host(linger=0.2)
    link = rig.link()
    agent = link.start("a", ["cat"])
    link.socket.close()
    time.sleep(0.3)
    assert is_running(agent.pid)
    shutil.rmtree(rig.home.path, ignore_errors=True)
    assert host.wait(PATIENCE) == 0
    assert not is_running(agent.pid)


def test_a_host_without_a_home_revives_nothing(rig):
    host = rig.start_host()
    link = rig.link(revive=True, env={"KEY": "the dead daemon's"})
    agent = link.start("a", ["cat"])
    shutil.rmtree(rig.home.path)
    link.socket.close()
    assert host.wait(PATIENCE / 2) == 0
    assert not is_running(agent.pid)
