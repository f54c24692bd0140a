"""Tasks on other machines: where they go, and what happens when one cannot be reached."""

import pytest

from acpmux_actors.actors.jobs import JOBS
from tests.rules.support import refused, seen
from tests.rules.work import add, done, landed, landing_tree, notices, states, task

MINUTE = 60


@pytest.fixture(autouse=True)
def _two_machines(swarm):
    swarm.add_host("east")
    swarm.add_host("west")


def hosts(swarm, *tasks):
    return [swarm.summary(f"lead/{name}").get("host") for name in tasks]


def test_tasks_go_to_the_least_busy_host_and_all_land(swarm):
    landing_tree(swarm, task_hosts=["east", "west", "local"], capacity=4)
    add(swarm, {name: f"work 5; write {name} ok; finish" for name in "abcde"}, e="a b c d")
    assert done(swarm).state == "done"
    assert sorted(landed(swarm)) == [*"abcde"]
    assert hosts(swarm, *"abcde") == ["east", "west", None, "east", "east"]
    assert list(swarm.repository.worktrees) == [swarm.summary("lead").branch]


def test_a_conflict_goes_back_to_its_machine(swarm):
    async def second(turn):
        await turn.work(5)
        turn.files["shared"] = "ok too" if turn.number == 1 else "ok both"
        await turn.finish("mine")

    swarm.script({"lead/b": second})
    landing_tree(swarm, task_hosts=["east", "west"])
    add(swarm, {"a": "write shared ok; finish", "b": "go"})
    assert done(swarm).state == "done"
    assert landed(swarm) == ["a", "b"]
    assert "shared" in notices(swarm, "b")[0]


@pytest.mark.parametrize("fault", ["crash_daemon", "lose_power", "crash_host", "drop_link"])
@pytest.mark.parametrize("moment", range(0, 24, 2))
def test_work_lands_once_whenever_a_fault_comes(swarm, fault, moment):
    async def worker(turn):
        turn.files[turn.name] = "ok"
        await turn.finish("mine")

    swarm.script({"lead/*": worker})
    landing_tree(swarm, task_hosts=["east"])
    swarm.world.job_ms = 1_000
    add(swarm, {"a": "go", "b": "go", "c": "go"}, c="a")
    swarm.advance(moment)
    getattr(swarm, fault)(*["east"] * fault.endswith(("host", "link")))
    swarm.advance(3)
    swarm.restore_link("east")
    swarm.resume("lead", tree=True)
    assert done(swarm).state == "done"
    assert sorted(landed(swarm)) == ["a", "b", "c"]


def test_a_task_does_not_wait_for_a_machine_that_has_nothing_of_its_own(swarm):
    landing_tree(swarm, task_hosts=["east", "west"])
    swarm.drop_link("east")
    add(swarm, {"a": "write a ok; finish"})
    swarm.advance(3 * MINUTE)  # two checks
    assert (landed(swarm), hosts(swarm, "a")) == (["a"], ["west"])


def test_a_task_whose_machine_stays_away_starts_again_elsewhere_and_lands_once(swarm):
    async def worker(turn):
        turn.note([mail.body for mail in turn.mail])
        await turn.work(30)
        turn.files["a"] = "ok"
        await turn.finish("mine")

    swarm.script({"lead/a": worker})
    landing_tree(swarm, task_hosts=["east", "west"])
    add(swarm, {"a": "the brief"})
    swarm.advance(10)
    swarm.drop_link("east")
    swarm.advance(19 * MINUTE)
    assert hosts(swarm, "a") == ["east"]
    swarm.advance(3 * MINUTE)
    swarm.restore_link("east")
    assert done(swarm).state == "done"
    assert (landed(swarm), hosts(swarm, "a")) == (["a"], ["west"])
    assert "the brief" in swarm["lead/a"].notes[-1]
    assert "Your machine has gone" in notices(swarm, "a")[0]
    assert swarm["lead/a"].outcomes == ["interrupted", "completed"]


def test_a_machine_that_comes_back_in_time_keeps_its_task(swarm):
    landing_tree(swarm, task_hosts=["east", "west"])
    add(swarm, {"a": "work 3000; write a ok; finish"})
    swarm.configure(stallMs=0)
    for _ in range(2):
        swarm.advance(MINUTE)
        swarm.drop_link("east")
        swarm.advance(15 * MINUTE)
        swarm.restore_link("east")
    assert done(swarm).state == "done"
    assert (swarm["lead/a"].outcomes, hosts(swarm, "a")) == (["completed"], ["east"])


def test_a_task_with_no_other_host_fails_with_the_cause_and_can_be_retried(swarm):
    landing_tree(swarm, task_hosts=["west"])
    swarm.drop_link("east")
    swarm.add_tasks("lead", [{"name": "a", "brief": "write a ok\nfinish", "host": "east"}])
    assert done(swarm).state == "failed"
    assert "The host east is not reachable" in task(swarm, "a").reason
    assert swarm.set_capacity("lead").active == 0
    swarm.restore_link("east")
    swarm.retry_task("lead/a")
    assert done(swarm).state == "done"
    assert landed(swarm) == ["a"]


@pytest.mark.parametrize("act", ["cancel", "remove"])
def test_a_task_that_waits_for_its_machine_can_be_stopped(swarm, act):
    landing_tree(swarm, task_hosts=["east"])
    swarm.drop_link("east")
    add(swarm, {"a": "write a ok; finish"})
    swarm.advance(5)
    began = swarm.now
    swarm.cancel_task("lead/a") if act == "cancel" else swarm.remove("lead/a")
    done(swarm)
    assert swarm.now - began <= 1000 * MINUTE
    swarm.restore_link("east")
    swarm.advance(MINUTE)
    assert (states(swarm), landed(swarm)) == ({"a": "cancelled"}, [])


def test_a_report_from_another_machine_says_what_git_says(swarm):
    landing_tree(swarm)
    swarm.new("kid", "write new ok\nfinish", parent="lead", host="east")
    done(swarm)
    assert "1 commit" in seen(swarm["lead"], "report")[0].body


def test_an_unknown_host_and_a_root_elsewhere_are_refused(swarm):
    with refused("host.unknown"):
        landing_tree(swarm, task_hosts=["east", "north"])
    with refused("params.invalid"):
        swarm.new("lead", host="east", task_hosts=["west"])


def test_a_task_that_moves_does_not_wait_for_its_children_on_the_old_machine(swarm):
    async def worker(turn):
        await turn.work(30)
        turn.files["a"] = "ok"
        await turn.finish("mine")

    swarm.script({"lead/a": worker})
    landing_tree(swarm, task_hosts=["east", "west"])
    swarm.configure(stallMs=0)
    add(swarm, {"a": "the brief"})
    swarm.advance(10)
    swarm.new("kid", "work 600", parent="lead/a")
    swarm.advance(5)
    swarm.drop_link("east")
    swarm.advance(30 * MINUTE)
    assert (states(swarm), swarm["lead/a/kid"].outcomes) == ({"a": "done"}, ["interrupted"])
    assert done(swarm).state == "done"


@pytest.mark.parametrize("brief", ["hang", "blocked why", "write a ok; work 100; finish"])
def test_a_removal_does_not_wait_for_ever_for_a_frozen_machine(swarm, brief):
    """It is frozen in a turn, while the agent is idle, and before the job that follows a turn."""
    landing_tree(swarm, task_hosts=["east"])
    swarm.world.job_ms = 1_000
    add(swarm, {"a": brief})
    swarm.advance(90)
    swarm.until(lambda: swarm["lead/a"].outcomes or brief == "hang")
    swarm.world.hosts["east"].freeze()
    began = swarm.minutes
    kept = swarm.remove("lead", tree=True).kept
    assert swarm.minutes - began <= 5
    assert "its host has not answered" in next(each.reason for each in kept if each.name == "lead/a")


@pytest.mark.parametrize("has_gone", [False, True])
def test_a_finished_worker_takes_a_prompt_though_the_link_dropped_as_its_worktree_went(swarm, has_gone):
    swarm.world.job_ms = 2000
    landing_tree(swarm, task_hosts=["east"])
    add(swarm, {"a": "write a ok; finish"})
    pending = swarm.world.daemon.engine.runtime.store[JOBS]
    swarm.until(lambda: any(each.job["type"] == "Retire" for each in pending.scan()))
    if has_gone:
        swarm.until(lambda: len(swarm.repository.worktrees) == 1)
    swarm.drop_link("east")
    swarm.advance(MINUTE)
    swarm.restore_link("east")
    swarm.advance(MINUTE)
    assert swarm.ask("lead/a", "echo still here").text == "still here"
