"""`merge` and `clean`."""

import pytest

from tests.rules.support import refused
from tests.rules.work import RESULT, add, done, landing_tree

pytestmark = pytest.mark.virtual


@pytest.fixture
def repository(swarm):
    """With the file `a` landed."""
    landing_tree(swarm)
    add(swarm, {"a": "write a ok; finish"})
    done(swarm)
    return swarm.repository


def test_merge_and_clean_leave_the_work_and_nothing_else(swarm, repository):
    assert swarm.merge("lead").has_changed
    assert repository.checkout.files == repository.files("main") == {"readme": "ok", "a": "ok\n"}
    assert not swarm.merge("lead").has_changed
    assert not swarm.clean().kept
    assert (list(repository.branches), repository.worktrees) == (["main"], {})
    assert swarm["lead/a"].turns


def test_clean_keeps_what_is_not_merged_and_says_why(swarm, repository):
    swarm.ask("lead", "write draft ok")
    done(swarm)
    kept = {each.branch: each.reason for each in swarm.clean("lead").kept}
    assert "uncommitted" in kept[swarm.info("lead").branch] and "not merged" in kept[RESULT]
    assert not swarm.clean("lead", force=True).kept


def test_clean_leaves_a_tree_that_is_at_work(swarm, repository):
    add(swarm, {"b": "hang"})
    assert not swarm.clean(force=True).removed


def test_a_tree_goes_on_after_clean(swarm, repository):
    swarm.merge("lead")
    swarm.clean()
    repository.commit({"mine": "ok"})
    add(swarm, {"b": "write b ok; finish"})
    assert done(swarm).state == "done"
    assert sorted(repository.files(RESULT)) == ["a", "b", "mine", "readme"]


def test_a_branch_that_has_moved_is_checked_with_the_result_first(swarm, repository):
    repository.commit({"mine": "ok"})
    swarm.merge("lead")
    assert repository.branches["main"] == repository.checked[-1][0]
    assert sorted(repository.files("main")) == ["a", "mine", "readme"]


@pytest.mark.parametrize("edit", [{"a": "other"}, {"mine": "hates a"}])
def test_a_branch_that_conflicts_or_fails_is_left_with_the_command_to_repair_it(swarm, repository, edit):
    main, tip = repository.commit(edit), repository.branches[RESULT]
    with refused("merge.conflict") as caught:
        swarm.merge("lead")
    assert "acpmux task add lead merge-" in caught.value.message
    assert (repository.branches["main"], repository.branches[RESULT]) == (main, tip)


def test_a_failing_result_is_merged_only_by_force(swarm):
    landing_tree(swarm, files={"p": "ok", "x": "bad"})
    add(swarm, {"a": "write a ok; finish"})
    done(swarm)
    with refused("merge.check_fails"):
        swarm.merge("lead")
    assert swarm.merge("lead", force=True).has_changed


def test_uncommitted_files_are_never_overwritten(swarm, repository):
    repository.checkout.files["a"] = "my own"
    with refused("merge.in_the_way"):
        swarm.merge("lead", force=True)
    assert repository.checkout.files["a"] == "my own"


def test_a_tree_goes_on_after_a_squash(swarm, repository):
    swarm.merge("lead", squash=True)
    add(swarm, {"b": "write a again; finish"})
    done(swarm)
    swarm.merge("lead", squash=True)
    assert repository.files("main")["a"] == "again\n"
    assert [len(commit.parents) for commit in repository.log("main")] == [0, 1, 1, 1]
    assert swarm.tasks("lead").check_runs == 3


def test_another_sessions_branch_is_merged_as_it_is(swarm):
    swarm.new("solo", "write a ok\nfinish", worktree=True)
    swarm.new("plain")
    swarm.wait("solo")
    assert swarm.merge("solo").has_changed and "a" in swarm.repository.files("main")
    with refused("merge.nothing"):
        swarm.merge("plain")


def test_an_agent_can_neither_merge_nor_clean(swarm, repository):
    for verb in swarm.client("lead").merge, swarm.client("lead").clean:
        with refused("permission.person_required"):
            verb("lead")


def test_removing_a_tree_keeps_its_result(swarm, repository):
    assert [each.branch for each in swarm.remove("lead", tree=True).kept] == [RESULT]
    assert sorted(repository.branches) == [RESULT, "main"]


def test_a_root_with_no_result_yet_does_not_have_its_unchecked_branch_merged(swarm, repository):
    swarm.merge("lead")
    swarm.clean()
    swarm.ask("lead", "echo a new worktree")
    repository.commit({"draft": "bad"}, swarm.info("lead").branch)
    with refused("merge.nothing"):
        swarm.merge("lead")


def slowly(swarm, method, **params):
    """Asks, and returns while the host has yet to begin the job."""
    connection = swarm.raw()
    swarm.world.job_ms = 10**6
    request = connection.request(method, **params)
    swarm.advance(ms=1)
    swarm.world.job_ms = 0
    return connection, request


def test_clean_spares_a_worktree_that_is_made_while_it_runs(swarm, repository):
    slowly(swarm, "_acpmux/clean")
    swarm.new("solo", "sleep 3600", worktree=True)
    swarm.advance(minutes=40)
    assert swarm.info("solo").branch in repository.worktrees


def test_work_that_comes_while_clean_runs_lands_on_the_next_result(swarm, repository):
    swarm.merge("lead")
    world = swarm.world
    world.job_ms = 10**6
    swarm.raw().request("_acpmux/clean", sessionId="lead")
    world.clock.run_until(lambda: RESULT not in repository.branches)  # and the daemon has yet to hear
    world.job_ms = 0
    add(swarm, {"b": "write b ok; finish"})
    swarm.advance(hours=1)
    assert sorted(repository.files(swarm.tasks("lead").branch)) == ["a", "b", "readme"]


@pytest.mark.parametrize("has_begun", [False, True])
def test_a_task_can_be_retried_after_clean(swarm, repository, has_begun):
    add(swarm, {"b": "write b ok; hang", "c": "finish"}, c="b")
    swarm.cancel_task("lead/b" if has_begun else "lead/c")
    swarm.script({"lead/*": lambda turn: turn.finish()})
    if not has_begun:
        swarm.send("lead/b", "enough", interrupt=True)
    done(swarm)
    swarm.merge("lead")
    assert RESULT in swarm.clean().removed
    swarm.retry_task("lead/b" if has_begun else "lead/c")
    assert done(swarm).state == "done"
    assert "b" in repository.files(RESULT)


def test_a_merge_is_answered_if_its_tree_is_removed_meanwhile(swarm, repository):
    repository.commit({"mine": "ok"})
    connection, request = slowly(swarm, "_acpmux/merge", sessionId="lead")
    swarm.remove("lead", tree=True)
    assert connection.answer(request).error.data.reason == "merge.failed"


@pytest.mark.parametrize("was_paused", [False, True])
def test_a_merge_that_a_power_cut_has_stopped_does_not_keep_its_tree_at_work(swarm, repository, was_paused):
    if was_paused:
        swarm.cancel("lead")
    slowly(swarm, "_acpmux/merge", sessionId="lead")
    swarm.lose_power()
    assert done(swarm).state == "paused"
