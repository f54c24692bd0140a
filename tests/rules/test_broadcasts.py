"""A change to a large tree is made in slices, and ends as if it had been made at once."""

import pytest

from acpmux_actors.actors import messages as m
from tests.rules.support import at_once, names, refused, tree

LEAD = {"sessionId": "lead"}
WHOLE = {**LEAD, "tree": True}
BELOW = ["a", "B", "c", "d", "x", "x/one", "x/two"]  # the slices reach the first one last
EVERYONE = sorted(["lead", *(f"lead/{each}" for each in BELOW)])


@pytest.fixture
def swarm(swarm):
    swarm.world.slice_sessions = 2
    swarm.crash_daemon()
    tree(swarm, dict.fromkeys(BELOW), capacity=1)
    return swarm


def paused(swarm):
    return sorted(each.name for each in swarm.sessions() if each.paused)


def test_others_are_served_meanwhile_and_the_answer_comes_when_all_have_heard(swarm):
    wire = swarm.raw()
    at_once(wire, ("_acpmux/cancel", WHOLE), ("_acpmux/sessions", {}))
    assert [each.name for each in wire.answer(1).result.sessions if each.paused] == ["lead"]
    assert wire.answer(0).result.ok
    assert [each.id for each in wire.messages] == [1, 0]
    assert paused(swarm) == EVERYONE


@pytest.mark.parametrize(
    ("method", "params"),
    [
        ("_acpmux/cancel", WHOLE),
        ("_acpmux/resume", WHOLE),
        ("_acpmux/set_policy", {**LEAD, "policy": "deny-all"}),
        ("_acpmux/remove", WHOLE),
    ],
)
def test_no_commit_changes_more_than_a_slice(swarm, method, params):
    swarm.advance(hours=1)  # the agents' exits would share a commit
    if method == "_acpmux/resume":
        swarm.cancel("lead", tree=True)
    changed, wire = [], swarm.raw()
    swarm.world.hooks.commits.append(
        lambda batch: changed.append({*batch.sessions, *(each.id for each in batch.removed)})
    )
    assert "result" in wire.call(method, **params)
    assert len(set().union(*changed)) == len(EVERYONE)
    assert max(map(len, changed)) <= 4  # a slice, and the ancestors that it tells


@pytest.mark.parametrize("commits", range(6))
@pytest.mark.parametrize("method", ["cancel", "remove"])
def test_a_crash_part_way_does_not_leave_it_half_done(swarm, method, commits):
    swarm.crash_daemon_at("after commit", skip=commits)
    swarm.raw().request(f"_acpmux/{method}", **WHOLE)
    swarm.advance(1)
    assert (names(swarm), paused(swarm)) == ((EVERYONE, EVERYONE) if method == "cancel" else ([], []))


def test_no_turn_starts_in_the_slot_that_a_cancel_frees(swarm):
    swarm.send("lead/x", "hang")
    swarm.send("lead/a", "echo too late")
    swarm.cancel("lead", tree=True)
    swarm.advance(60)
    assert (swarm["lead/x"].outcomes, swarm["lead/a"].outcomes) == (["interrupted"], [])
    swarm.resume("lead")
    assert swarm.wait("lead/a").text == "too late"


def test_a_later_word_to_one_session_is_not_undone_when_the_slices_reach_it(swarm):
    wire = swarm.raw()
    at_once(wire, ("_acpmux/cancel", WHOLE), ("_acpmux/resume", {"sessionId": "lead/a"}))
    wire.answer(0)
    assert paused(swarm) == [each for each in EVERYONE if each != "lead/a"]
    assert [each.kind for each in swarm["lead/a"].events()][-2:] == ["paused", "resumed"]


def test_two_broadcasts_reach_each_session_in_their_order(swarm):
    wire = swarm.raw()
    at_once(
        wire, ("_acpmux/cancel", WHOLE), ("_acpmux/resume", LEAD), ("_acpmux/cancel", {"sessionId": "lead/B"})
    )
    wire.answer(1)
    assert paused(swarm) == ["lead/B"]


def test_a_session_made_meanwhile_does_not_get_it(swarm):
    wire = swarm.raw()
    child = {"cwd": "/project", "mcpServers": [], "_meta": {"acpmux": {"name": "0", "parent": "lead"}}}
    at_once(wire, ("_acpmux/cancel", WHOLE), ("session/new", child))
    wire.answer(0), wire.answer(1)
    assert (names(swarm), paused(swarm)) == (sorted([*EVERYONE, "lead/0"]), EVERYONE)


def test_a_session_that_cannot_take_it_keeps_it_from_no_other_and_the_caller_is_told(swarm):
    with swarm.broken_actor("lead/c", on=m.Cancel), refused("internal"):
        swarm.cancel("lead", tree=True)
    assert paused(swarm) == [each for each in EVERYONE if each != "lead/c"]


@pytest.mark.parametrize(("broken", "on"), [("lead/c", m.Remove), ("lead", m.ChildRemoved)])
def test_a_removal_that_meets_a_bug_holds_up_no_other_tree_and_can_be_asked_for_again(swarm, broken, on):
    swarm.new("other")
    for name in "abc":
        swarm.new(name, parent="other")
    swarm.advance(hours=1)
    with swarm.broken_actor(broken, on=on):
        with refused("internal"):
            swarm.remove("lead", tree=True)
        swarm.cancel("other", tree=True)
    swarm.remove("lead", tree=True)
    assert names(swarm) == paused(swarm) == ["other", "other/a", "other/b", "other/c"]


def test_a_tree_is_not_taken_to_be_quiet_half_way_through_a_resume(swarm):
    swarm.cancel("lead", tree=True)
    swarm.send("lead/a", "work 600", from_agent="ci")
    wire = swarm.raw()
    at_once(
        wire, ("_acpmux/resume", WHOLE), ("_acpmux/wait", WHOLE), ("_acpmux/wait", WHOLE | {"timeoutMs": 0})
    )
    assert [wire.answer(2).result.state, wire.answer(1).result.state] == ["timeout", "done"]
    assert swarm["lead/a"].outcomes == ["completed"]


def test_a_fork_made_meanwhile_has_the_new_policy(swarm):
    swarm.ask("lead/a", "echo hi")
    wire, fork = swarm.raw(), {"sessionId": "lead/a", "cwd": "/project"}
    at_once(wire, ("_acpmux/set_policy", LEAD | {"policy": "deny-all"}), ("session/fork", fork))
    assert swarm.info(wire.answer(1).result.session_id).policy == "deny-all"


def test_a_worktree_is_not_said_to_be_kept_for_a_session_that_goes_too(swarm):
    owner = swarm.new("z", parent="lead", worktree=True)
    swarm.new("0", parent="lead", cwd=owner.cwd)
    swarm.advance(hours=1)
    assert (swarm.remove("lead", tree=True).kept, swarm.repository.worktrees) == ([], {})


@pytest.mark.parametrize("has_mail", [False, True])
def test_a_stop_during_a_resume_pauses_the_tree_only_if_that_sets_it_to_work(swarm, has_mail):
    swarm.cancel("lead", tree=True)
    if has_mail:
        swarm.send("lead/a", "hang", from_agent="ci")
    wire = swarm.raw()
    at_once(wire, ("_acpmux/resume", WHOLE), ("_acpmux/shutdown", {}))
    assert (wire.answer(1).result.paused, paused(swarm)) == ((["lead"], EVERYONE) if has_mail else ([], []))


def test_a_removal_names_each_worktree_that_it_keeps(swarm):
    deep = swarm.new("deep", parent="lead/x/two", worktree=True)
    swarm.new("guest", cwd=deep.cwd)
    assert [each.name for each in swarm.remove("lead", tree=True).kept] == ["lead/x/two/deep"]
    assert names(swarm) == ["guest"]


def test_a_long_line_of_descendants_is_removed_a_few_at_a_time(swarm):
    name = "lead/a"
    for _ in range(20):
        name = swarm.new("on", parent=name).name
    swarm.advance(hours=1)
    removed = []
    swarm.world.hooks.commits.append(lambda batch: removed.append(len(batch.removed)))
    swarm.remove("lead/a", tree=True)
    assert (sum(removed), max(removed)) == (21, 4)


def test_stopping_the_daemon_pauses_all_of_a_tree_at_work(swarm):
    swarm.send("lead/a", "hang")
    assert swarm.call("_acpmux/shutdown").paused == ["lead"]
    assert paused(swarm) == EVERYONE
    assert swarm["lead/a"].outcomes == ["interrupted"]
