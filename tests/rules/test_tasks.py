"""The task board: what may be added, when a task starts and ends, and who is told."""

import pytest

from acpmux_actors.harness import Turn
from acpmux_actors.harness.virtual.hooks import InjectedBug
from acpmux_actors.store.store import LANDINGS
from tests.rules.support import by_turn, failure_of, most_turns_at_once, notified, refused, seen, tree
from tests.rules.work import add, adding, done, listed, notices, states, summaries, task

pytestmark = pytest.mark.virtual


def started(swarm):
    return [each["name"].removeprefix("lead/") for each in swarm.journal if each["event"] == "opened"][1:]


@pytest.mark.parametrize("count", [12, 300])
def test_any_number_of_tasks_that_go_well_cost_a_coordinator_two_turns(swarm, count):
    swarm.script({"lead": adding({f"t{n}": f"work {n % 7 + 1}; finish did {n}" for n in range(count)})})
    swarm.new("lead", "plan", coordinator=True, capacity=4)
    waited = done(swarm)
    assert (waited.state, len(waited.tasks["done"])) == ("done", count)
    assert swarm["lead"].outcomes == ["completed", "completed"]
    assert most_turns_at_once(swarm) == 4
    (summary,) = summaries(swarm)
    assert f"{count} done" in summary and "did 0" in summary and len(summary) < 16_000
    assert not seen(swarm["lead"], "report")


@pytest.mark.parametrize(
    ("briefs", "after", "reason"),
    [
        ({"a": "x", "b": "x"}, {"a": "b", "b": "a"}, "task.invalid"),
        ({"a": "x"}, {"a": "a"}, "task.invalid"),
        ({"a": "x", "b": "x"}, {"b": "nobody"}, "task.invalid"),
        ({"a": "x", "b/c": "x"}, {}, "task.invalid"),
        ({"a": "x", "A": "x"}, {}, "name.taken"),
        ({"a": "x", "child": "x"}, {}, "name.taken"),
        ({"a": "x", "Earlier": "x"}, {}, "name.taken"),
        ({"a": "x", "b": " "}, {}, "params.invalid"),
        ({}, {}, "params.invalid"),
    ],
)
def test_a_list_with_a_fault_adds_nothing(swarm, briefs, after, reason):
    tree(swarm, {"child": None})
    add(swarm, {"earlier": "hang"})
    with refused(reason):
        add(swarm, briefs, **after)
    assert states(swarm) == {"earlier": "running"}


def test_a_task_for_an_unknown_harness_is_refused_when_it_is_added(swarm):
    tree(swarm)
    with refused("harness.unknown"):
        swarm.add_tasks("lead", [{"name": "a", "brief": "x"}, {"name": "b", "brief": "x", "harness": "nope"}])
    assert not states(swarm)


def test_a_task_comes_only_after_tasks_of_its_own_adder(swarm):
    async def lead(turn):
        return (await failure_of(turn.add_tasks({"name": "b", "brief": "x", "after": ["a"]})))["reason"]

    swarm.script({"lead": lead})
    tree(swarm)
    add(swarm, {"a": "hang"})
    assert swarm.ask("lead", "go").text == "task.invalid"


def test_a_task_has_no_session_until_it_starts_and_keeps_its_name(swarm):
    tree(swarm)
    add(swarm, {"a": "work 5; finish made the parser", "b": "finish"}, b="a")
    assert states(swarm) == {"a": "running", "b": "waiting"}
    assert [each.name for each in swarm.sessions()] == ["lead", "lead/a"]
    with refused("name.taken"):
        swarm.new("B", parent="lead")
    assert done(swarm).state == "done"
    assert "made the parser" in summaries(swarm, "lead/b")[0]
    assert len(swarm["lead/b"].turns) == 1


def test_the_longest_chain_starts_first_and_then_the_oldest(swarm):
    tree(swarm, capacity=1)
    add(swarm, dict.fromkeys(["x", "y", "a", "b", "c"], "work 1; finish"), b="a", c="b")
    done(swarm)
    assert started(swarm) == ["a", "b", "x", "y", "c"]


def test_a_session_with_mail_gets_a_slot_before_a_ready_task(swarm):
    tree(swarm, {"child": None}, capacity=1)
    add(swarm, {"a": "work 5; finish", "b": "work 5; finish"})
    swarm.send("lead/child", "work 5")
    swarm.advance(6)
    assert (swarm["lead/child"].status, states(swarm)["b"]) == ("running", "ready")


def test_a_wait_gives_way_to_a_ready_task(swarm):
    async def waiter(turn):
        await adding({"inner": "finish"})(turn)
        return await turn.wait(600)

    swarm.script({"lead/child": waiter})
    tree(swarm, {"child": "go"}, capacity=1)
    done(swarm)
    assert swarm["lead/child"].replies[0] == "capacity"
    assert states(swarm) == {"child/inner": "done"}


def test_a_full_tree_points_a_spawn_to_tasks(swarm):
    tree(swarm, {"child": "hang"}, capacity=1)
    assert "AddTasks" in swarm.ask("lead", "spawn other hello").text


def test_a_finish_counts_only_when_its_turn_completes(swarm):
    tree(swarm)
    add(swarm, {"a": "finish; work 5", "b": "finish; fail broken"})
    assert states(swarm)["a"] == "running"
    assert done(swarm).state == "failed"
    assert states(swarm) == {"a": "done", "b": "failed"}


def test_a_worker_that_does_not_finish_is_reminded_once_and_then_blocked(swarm):
    swarm.script({"lead": adding({"a": "echo which database?"}), "lead/a": say("Which database?")})
    swarm.new("lead", "plan")
    waited = done(swarm)
    assert (waited.state, task(swarm, "a").state) == ("needs_person", "blocked")
    assert task(swarm, "a").reason == "Which database?"
    assert len(notices(swarm, "a")) == 1
    assert ["Which database?" in each for each in summaries(swarm)] == [True]


def say(text):
    async def script(turn):
        return text

    return script


def test_mail_from_the_person_sets_a_blocked_task_going(swarm):
    tree(swarm)
    add(swarm, {"a": "blocked which database?", "b": "finish"}, b="a")
    assert done(swarm).tasks == {"blocked": ["lead/a"], "waiting": ["lead/b"]}
    assert [each.task for each in notified(swarm, "task_failed")] == ["lead/a"]
    assert not swarm["lead"].turns
    swarm.send("lead/a", "finish used sqlite")
    assert done(swarm).state == "done"


def test_a_task_stays_open_until_it_finishes_after_its_own_tasks(swarm):
    async def middle(turn):
        if turn.number == 1:
            await turn.add_tasks({"name": "inner", "brief": "work 5\nfinish"})
        await turn.finish()

    swarm.script({"lead/a": middle})
    tree(swarm)
    add(swarm, {"a": "split"})
    assert states(swarm) == {"a": "running", "a/inner": "running"}
    assert done(swarm).state == "done"
    assert (len(swarm["lead/a"].turns), notices(swarm, "a")) == (2, [])


def test_a_task_that_waits_for_its_child_is_not_reminded(swarm):
    async def middle(turn):
        await (turn.spawn("helper", "work 5") if turn.number == 1 else turn.finish())

    swarm.script({"lead/a": middle})
    tree(swarm)
    add(swarm, {"a": "split"})
    assert (done(swarm).state, notices(swarm, "a")) == ("done", [])


def test_the_adder_is_woken_for_each_failure_and_once_at_the_end(swarm):
    swarm.script({"lead": adding({"a": "work 1; blocked no", "b": "work 9; finish"})})
    swarm.new("lead", "plan")
    done(swarm)
    first, last = summaries(swarm)
    assert "1 blocked, 1 running" in first and "1 blocked, 1 done" in last


def test_a_failure_that_is_also_the_end_is_one_wake(swarm):
    swarm.script({"lead": adding({"a": "work 1; finish", "b": "work 9; blocked no", "c": "finish"}, c="b")})
    swarm.new("lead", "plan")
    done(swarm)
    assert len(summaries(swarm)) == 1


def test_cancelling_ends_the_turn_and_takes_its_own_tasks_and_those_after_it(swarm):
    tree(swarm)
    add(swarm, {"a": "task inner hang; hang", "b": "finish", "c": "finish"}, b="a")
    assert sorted(swarm.cancel_task("lead/a")) == ["lead/a", "lead/a/inner", "lead/b"]
    assert done(swarm).state == "done"
    assert states(swarm) == {"a": "cancelled", "b": "cancelled", "c": "done", "a/inner": "cancelled"}
    assert swarm["lead/a"].outcomes == swarm["lead/a/inner"].outcomes == ["interrupted"]
    with refused("task.closed"):
        swarm.cancel_task("lead/c")
    with refused("task.not_found"):
        swarm.cancel_task("lead/nobody")


def test_an_agent_cannot_touch_the_persons_tasks_or_a_siblings(swarm):
    async def meddle(turn):
        return (await failure_of(turn.update_task(turn.text, "cancel")))["reason"]

    swarm.script({"lead/meddler": meddle, "lead": meddle})
    tree(swarm, {"meddler": None, "other": "task t hang"})
    add(swarm, {"a": "hang"})
    for who, target in ("lead", "a"), ("lead/meddler", "lead/other/t"):
        assert swarm.ask(who, target).text == "permission.person_required"
    assert set(states(swarm).values()) == {"running"}


def test_agents_may_retry_a_task_twice_and_the_person_again(swarm):
    async def lead(turn):
        if turn.number == 1:
            await turn.add_tasks(*listed({"a": "blocked no"}))
        elif seen_failure := await failure_of(turn.update_task("a", "retry", message="blocked still no")):
            return seen_failure["reason"]
        return "ok"

    swarm.script({"lead": lead})
    swarm.new("lead", "plan")
    done(swarm)
    assert swarm["lead"].replies == ["ok", "ok", "ok", "permission.person_required"]
    swarm.retry_task("lead/a", "finish")
    assert done(swarm).state == "done"


def test_another_harness_takes_over_with_the_brief_the_failure_and_an_extract(swarm):
    swarm.configure(harnesses={"other": {"argv": ["{python}"]}})
    swarm.world.programs.add("{python}")
    tree(swarm)
    add(swarm, {"a": "echo tried the lexer; blocked it is too hard"})
    done(swarm)
    swarm.script({"lead/a": lambda turn: turn.finish()})
    swarm.retry_task("lead/a", "try again", harness="other")
    assert (done(swarm).state, swarm.info("lead/a").harness) == ("done", "other")
    told = swarm["lead/a"].mail[1:]
    assert {mail.kind for mail in told} == {"person", "earlier conversation", "landing notice"}
    assert all(
        each in "".join(mail.body for mail in told) for each in ("tried the lexer", "too hard", "try again")
    )
    assert len(swarm["lead/a"].briefings) == 2


def test_a_cancelled_task_that_never_started_can_be_retried(swarm):
    tree(swarm)
    add(swarm, {"a": "work 5; finish", "b": "echo"}, b="a")
    swarm.cancel_task("lead/b")
    swarm.retry_task("lead/b", "finish")
    assert states(swarm)["b"] == "waiting"
    assert done(swarm).tasks == {"done": ["lead/a", "lead/b"]}


def test_a_paused_tree_starts_no_task_until_it_is_resumed(swarm):
    tree(swarm)
    swarm.cancel("lead", tree=True)
    add(swarm, {"a": "finish"})
    assert (done(swarm).state, states(swarm)) == ("paused", {"a": "ready"})
    swarm.resume("lead", tree=True)
    assert done(swarm).state == "done"


def test_the_persons_tasks_do_not_count_as_unattended_turns(swarm):
    swarm.configure(unattended_turns=3)
    tree(swarm)
    add(swarm, {f"t{n}": "finish" for n in range(10)})
    assert done(swarm).state == "done"


def test_a_task_whose_agent_cannot_start_fails_with_the_cause(swarm):
    swarm.traits("lead/a", start="needs_login")
    tree(swarm)
    add(swarm, {"a": "finish", "b": "finish"})
    assert done(swarm).state == "failed"
    assert states(swarm) == {"a": "failed", "b": "done"}
    assert "log" in task(swarm, "a").reason.lower()
    swarm.traits("lead/a", start="works")
    swarm.retry_task("lead/a", "finish")
    assert done(swarm).state == "done"


def test_removing_a_worker_cancels_its_task(swarm):
    tree(swarm)
    add(swarm, {"a": "hang", "b": "finish"}, b="a")
    swarm.remove("lead/a")
    assert states(swarm) == {"a": "cancelled", "b": "cancelled"}
    swarm.remove("lead", tree=True)
    tree(swarm)
    assert not states(swarm)


def test_a_slot_that_a_removal_frees_starts_no_task(swarm):
    tree(swarm, capacity=1)
    add(swarm, {"a": "hang", "b": "hang"})
    swarm.advance(1)
    swarm.remove("lead", tree=True)
    swarm.advance(1)
    assert (swarm.sessions(), started(swarm)) == ([], ["a"])


@pytest.mark.parametrize("fault", ["crash_daemon", "crash_host", "lose_power"])
def test_no_task_gets_two_workers_or_none_across_a_crash(swarm, fault):
    swarm.script({"lead/*": slow_finish})
    tree(swarm, capacity=2)
    add(swarm, {f"t{n}": "go" for n in range(6)})
    for _ in range(3):
        swarm.advance(7)
        getattr(swarm, fault)()
        swarm.resume("lead", tree=True)  # after a power cut, with the environment that only the person has
    assert done(swarm).state == "done"
    assert len(swarm.sessions()) == 7


def test_a_task_whose_turns_are_cut_off_goes_on_each_time(swarm):
    swarm.script({"lead/a": slow_finish})
    tree(swarm)
    add(swarm, {"a": "go"})
    for _ in range(3):
        swarm.advance(1)
        swarm.cancel("lead/a")
        swarm.resume("lead/a")
    assert done(swarm).state == "done"


def test_a_task_that_its_adder_interrupts_is_blocked_and_does_not_start_again(swarm):
    tree(swarm)
    swarm.ask("lead", "task a hang\nsleep 1\ninterrupt a")
    done(swarm)
    assert (states(swarm), swarm["lead/a"].outcomes) == ({"a": "blocked"}, ["interrupted"])


async def slow_finish(turn):
    await turn.work(5)
    await turn.finish()


def test_a_tree_holds_ten_thousand_open_tasks_and_lists_them_in_pages(swarm):
    async def lead(turn):
        page = await turn.tasks(9_000)
        return f"{page['total']} {page['tasks'][0]['name']} {page['next_offset'] is not None}"

    swarm.script({"lead": lead})
    tree(swarm, capacity=1)
    add(swarm, {f"t{n}": "hang" for n in range(10_000)})
    with refused("task.invalid"):
        add(swarm, {"more": "hang"})
    assert swarm.ask("lead", "list").text == "10000 lead/t9000 True"


@pytest.mark.parametrize("adder", ["the person", "lead"])
def test_a_workers_first_prompt_has_its_brief_whatever_starts_it(swarm, adder):
    swarm.traits("lead/a", start_seconds=5)
    swarm.script({"lead": adding({"a": "the brief"}), "lead/a": lambda turn: turn.finish()})
    tree(swarm)
    if adder == "lead":
        swarm.send("lead", "plan")
    else:
        add(swarm, {"a": "the brief"})
    swarm.send("lead/a", "hurry", interrupt=True)
    done(swarm)
    assert ["\n".join(texts) for texts in by_turn(swarm["lead/a"])] == ["hurry\nthe brief"]


def test_finish_cannot_answer_reminders_for_ever_while_its_own_task_is_blocked(swarm):
    async def parent(turn):
        await adding({"inner": "go"})(turn)
        await turn.finish()

    swarm.script({"lead/a": parent, "lead/a/inner": lambda turn: turn.finish("help", blocked=True)})
    tree(swarm)
    add(swarm, {"a": "go"})
    done(swarm)
    assert (states(swarm), len(swarm["lead/a"].turns)) == ({"a": "blocked", "a/inner": "blocked"}, 3)


def test_a_task_cannot_be_retried_before_the_cancelled_one_that_it_comes_after(swarm):
    tree(swarm)
    add(swarm, {"a": "hang", "b": "finish"}, b="a")
    swarm.cancel_task("lead/a")
    with refused("task.invalid"):
        swarm.retry_task("lead/b")
    assert states(swarm) == {"a": "cancelled", "b": "cancelled"}


def test_a_task_whose_adder_is_removed_cannot_be_retried(swarm):
    swarm.script({"lead/child": adding({"a": "hang"})})
    tree(swarm, {"child": "plan"})
    swarm.remove("lead/child", tree=True)
    with refused("task.invalid"):
        swarm.retry_task("lead/child/a")


def test_a_hand_over_in_the_middle_of_a_turn_is_refused_and_changes_nothing(swarm):
    swarm.traits("lead/a", ignores_cancel=True)
    tree(swarm)
    add(swarm, {"a": "hang"})
    swarm.cancel_task("lead/a")
    with refused("task.invalid"):
        swarm.retry_task("lead/a", harness="scripted")
    assert states(swarm) == {"a": "cancelled"}


def test_no_task_starts_below_a_session_that_is_being_removed(swarm):
    tree(swarm, {"child": "hang"}, capacity=1)
    add(swarm, {"a": "hang"})
    swarm.remove("lead", tree=True)
    assert not started(swarm)[1:] and not swarm.world.processes()


def test_a_cancelled_task_is_not_told_to_go_on_after_an_error(swarm):
    endings = [Turn.overloaded, Turn.busy]

    async def unlucky(turn):
        if endings:
            endings.pop(0)(turn)

    swarm.script({"lead/a": unlucky})
    tree(swarm)
    add(swarm, {"a": "go"})
    swarm.until(lambda: not endings)
    swarm.cancel_task("lead/a")
    swarm.ask("lead/a", "hello")
    assert not seen(swarm["lead/a"], "auto-resume")


def test_a_fault_in_the_jobs_does_not_hold_back_the_news_of_a_new_host(swarm):
    failures = [InjectedBug("jobs")] * 3

    def fail(address, message):
        if address == "jobs" and failures:
            raise failures.pop()

    swarm.new("earlier")
    swarm.advance(hours=1)
    swarm.traits("lead", start_seconds=12)
    swarm.world.hooks.messages.append(fail)
    swarm.crash_host()
    swarm.new("lead")
    assert swarm.ask("lead", "echo hello").text == "hello"


def test_a_tree_whose_workers_have_ready_tasks_is_removed_after_a_restart(swarm):
    swarm.new("lead", capacity=3)
    swarm.add_tasks("lead", [{"name": name, "brief": "task sub hang\nhang"} for name in "abc"])
    swarm.advance(5)
    assert "ready" in {each.state for each in swarm.tasks("lead").tasks}
    swarm.cancel("lead", tree=True)
    swarm.advance(hours=1)
    swarm.crash_daemon()
    swarm.remove("lead", tree=True)
    assert swarm.sessions() == []


def test_tasks_that_are_landing_when_their_adder_is_removed_come_to_an_end(swarm):
    swarm.configure(max_idle_agents=0)
    swarm.world.job_ms = 2000
    root = swarm.new("lead", capacity=8, worktree=True, worktrees=True).session_id
    brief = "\n".join(f"task sub{number} write file{number} x; finish ok" for number in range(6))
    swarm.add_tasks("lead", [{"name": "adder", "brief": brief}])
    landings = swarm.world.daemon.engine.runtime.store[LANDINGS]
    swarm.until(lambda: (landing := landings.get(root)) and len(landing.names_landing()) > 1)
    swarm.world.job_ms = 0
    swarm.remove("lead/adder", tree=True)
    swarm.advance(60)
    assert {each.state for each in swarm.tasks("lead").tasks} == {"done", "cancelled"}
    swarm.remove("lead", tree=True)
    assert swarm.sessions() == []
