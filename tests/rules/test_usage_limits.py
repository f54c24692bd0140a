"""A usage limit holds its whole harness, and a fallback takes the tasks meanwhile."""

import pytest

from acpmux_actors.protocol.frames import PYTHON
from acpmux_actors.view import board, words
from acpmux_actors.view.text import clock
from acpmux_actors.view.transcript import LogReader
from tests.rules.support import refused, seen, tree
from tests.rules.work import add, adding, done, landed, landing_tree

pytestmark = pytest.mark.virtual


@pytest.fixture
def account(swarm):
    """The scripted harness is limited from minute 7 to `ends`. The harness `other` never is."""
    account = {"ends": 307, "states_reset": True}

    async def worker(turn):
        await turn.work(minutes=1)
        turn.files[turn.name] = turn.files.get(turn.name, "") + "x"
        await turn.work(minutes=4)
        if "OTHER" not in turn.env and 7 <= swarm.minutes < account["ends"]:
            turn.usage_limit(minutes=(account["ends"] - swarm.minutes) * account["states_reset"])
        await turn.finish()

    swarm.configure(harnesses={"other": {"argv": [PYTHON], "env": {"OTHER": "1"}}})
    swarm.script({"*/*": worker})
    return account


def failed_turns(swarm):
    return sum(entry["event"] == "turn_ended" and bool(entry["error"]) for entry in swarm.journal)


THIRTY = {f"t{n}": "go" for n in range(30)}


def test_a_five_hour_limit_wastes_one_turn_of_each_running_session(swarm, account):
    swarm.script({"lead": adding(THIRTY)})
    swarm.new("lead", "plan", capacity=4)
    swarm.advance(minutes=60)
    swarm.crash_daemon()
    assert (done(swarm).state, failed_turns(swarm), len(swarm["lead"].turns)) == ("done", 4, 2)
    assert swarm.minutes == 307 + 7 * 5


def test_a_limit_with_no_stated_reset_is_tried_by_one_session_at_a_time(swarm, account):
    account["states_reset"] = False

    async def quick(turn):
        await turn.work(5)
        if swarm.minutes < 300:
            turn.usage_limit()
        await turn.finish()

    swarm.script({"*/*": quick})
    tree(swarm, capacity=4)
    add(swarm, THIRTY)
    assert done(swarm).state == "done"
    assert failed_turns(swarm) <= 4 + 300 // 20


def test_a_limit_holds_other_trees_but_not_other_harnesses(swarm, account):
    swarm.new("first", "limit 3600")
    tree(swarm)
    swarm.add_tasks(
        "lead", [{"name": "held", "brief": "go"}, {"name": "free", "brief": "go", "harness": "other"}]
    )
    swarm.send("lead", "news", from_agent="ci")
    swarm.advance(minutes=30)
    assert [each.state for each in swarm.tasks("lead").tasks] == ["ready", "done"]
    assert (swarm["lead"].status, swarm["lead"].turns) == ("retrying", [])


def test_the_persons_prompt_goes_through_and_ends_the_hold_if_it_succeeds(swarm, account):
    account["ends"] = 0
    swarm.new("first", "limit 3600")
    tree(swarm)
    add(swarm, {"a": "go"})
    swarm.advance(minutes=1)
    swarm.ask("lead", "I have bought more")
    assert (done(swarm).state, swarm.minutes, swarm["first"].outcomes) == (
        "done",
        6,
        ["errored", "completed"],
    )


def test_with_a_fallback_the_board_finishes_before_the_reset_in_the_same_worktrees(swarm, account):
    landing_tree(swarm, capacity=4, fallback="other")
    add(swarm, THIRTY)
    assert (done(swarm).state, failed_turns(swarm), len(landed(swarm))) == ("done", 4, 30)
    assert swarm.minutes < 60
    handed = swarm["lead/t4"]
    assert (handed.summary.harness, len(seen(handed, "earlier conversation"))) == ("other", 1)
    assert swarm.repository.files("acpmux/lead")["lead/t4"] == "xx"


def test_a_task_waits_for_a_reset_that_is_near(swarm, account):
    account["ends"] = 15
    tree(swarm, capacity=1, fallback="other")
    add(swarm, {"a": "go", "b": "go", "c": "go"})
    assert done(swarm).state == "done"
    assert [swarm.info(f"lead/{name}").harness for name in "abc"] == ["scripted", "scripted", "other"]


def test_a_task_is_handed_over_when_the_reset_is_days_off(swarm, account):
    account["ends"] = 7 * 24 * 60
    tree(swarm, capacity=1, fallback="other")
    add(swarm, {"a": "go", "b": "go"})
    assert (done(swarm).state, swarm.minutes) == ("done", 15)


def accounts(swarm, own, other):
    """Each has no credit, or a limit until that minute. Returns how four tasks ended, and where."""

    async def worker(turn):
        await turn.work(minutes=1)
        if (ends := other if "OTHER" in turn.env else own) == "no credit":
            turn.fail("Credit balance is too low")
        if swarm.minutes < ends:
            turn.usage_limit(minutes=ends - swarm.minutes)
        await turn.finish()

    swarm.script({"*/*": worker})
    tree(swarm, capacity=2, fallback="other")
    add(swarm, dict.fromkeys("abcd", "go"))
    done(swarm)
    return {(each.state, swarm.info(each.name).harness) for each in swarm.tasks("lead").tasks}


@pytest.mark.parametrize(
    ("own", "other", "finisher", "minutes"),
    [
        (60, 7_000, "scripted", 60),
        (7_000, 60, "other", 60),
        (60, "no credit", "scripted", 60),
        ("no credit", 0, "other", 0),
        ("no credit", 60, "other", 60),
    ],
)
def test_tasks_end_on_the_harness_that_can_work_first(swarm, account, own, other, finisher, minutes):
    assert accounts(swarm, own, other) == {("done", finisher)}
    assert minutes < swarm.minutes < minutes + 10


def test_tasks_fail_when_neither_harness_has_credit(swarm, account):
    assert {state for state, _ in accounts(swarm, "no credit", "no credit")} == {"failed"}
    assert failed_turns(swarm) <= 8


def test_another_model_of_the_same_harness_is_refused_as_a_fallback(swarm):
    with refused("params.invalid"):
        swarm.new("lead", fallback="scripted/small")


def test_an_unknown_fallback_is_refused(swarm):
    with refused("harness.unknown"):
        swarm.new("lead", fallback="nope")


def test_what_waits_for_a_limit_says_until_when(swarm, account):
    swarm.script({"lead": adding(THIRTY)})
    swarm.new("lead", "plan", capacity=4)
    swarm.advance(minutes=60)
    limit = swarm["lead/t4"].summary.limit
    assert limit == {"harness": "scripted", "until": swarm["lead"].summary.created_at + 307 * 60_000}
    assert [task.limit for task in swarm.tasks("lead").tasks] == [None] * 4 + [limit] * 26
    shown = board.detail(swarm.tasks("lead").tasks[-1], None)
    assert shown == words.latest(swarm["lead/t4"].summary, 0)
    assert shown[0] == f"waits until {clock(limit.until)} for the usage limit of scripted"
    done(swarm)
    assert swarm["lead/t4"].summary.limit is None


def test_a_task_that_is_handed_over_keeps_its_cost_and_shows_why(swarm, account):
    async def worker(turn):
        turn.spend(3 if "OTHER" in turn.env else 2)
        await turn.finish() if "OTHER" in turn.env else turn.usage_limit(hours=5)

    swarm.script({"lead": adding({"a": "go"}), "lead/a": worker})
    swarm.new("lead", "plan", fallback="other")
    swarm.advance(minutes=1)
    assert swarm["lead/a"].summary.usage.cost == 5
    (event,) = swarm.events("lead/a", kinds=["handed_over"])
    assert LogReader().read(event).text.startswith("handed over: The scripted harness has reached")


def test_a_rate_limit_that_only_one_session_keeps_meeting_lets_the_others_go_on(swarm):
    async def asks_too_much(turn):
        turn.fail("exceeded retry limit, last status: 429 Too Many Requests")

    swarm.script({"big": asks_too_much})
    swarm.new("big", "go")
    swarm.new("small")
    swarm.send("small", "echo fine", from_agent="cron")
    assert swarm["small"].outcomes == []
    swarm.advance(minutes=3)
    assert swarm["small"].outcomes == ["completed"] and swarm["big"].status == "retrying"
