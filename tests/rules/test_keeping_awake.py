"""The machine is kept awake while a tree can get on with its work."""

import pytest

from tests.rules.support import tree

pytestmark = pytest.mark.virtual


def is_awake(swarm):
    swarm.advance(1)
    return swarm.world.is_kept_awake


def test_it_lasts_until_every_tree_is_quiet_and_through_a_restart(swarm):
    tree(swarm)
    assert not is_awake(swarm)
    swarm.new("a", "work 60", parent="lead")
    swarm.new("other", "work 600")
    swarm.wait("lead", tree=True)
    assert is_awake(swarm)
    swarm.crash_daemon()
    swarm.sessions()
    assert is_awake(swarm)
    swarm.wait("other")
    assert not is_awake(swarm)


@pytest.mark.parametrize(("text", "expected"), [("limit 3600", True), ("ask Run it", False)])
def test_a_wait_for_a_reset_is_work_and_one_for_the_person_is_not(swarm, text, expected):
    swarm.new("solo", text)
    assert is_awake(swarm) == expected


def test_removing_a_tree_ends_it(swarm):
    swarm.new("solo", "work 600")
    swarm.remove("solo")
    assert not is_awake(swarm)


def test_it_can_be_turned_off(swarm):
    swarm.configure(keep_awake=False)
    swarm.new("solo", "work 600")
    assert not is_awake(swarm)
