"""WaitAgent puts waiting mail in and says why it woke. Without steering, mail comes with tool results."""

import pytest

from tests.rules.support import (
    MINUTE,
    by_turn,
    failure_of,
    pause_by_budget,
    tree,
    waiting,
    wake_reasons,
)


@pytest.fixture(params=["injects", "none"])
def lead(request, swarm):
    """An idle root, with or without steering, whose child stays at work."""
    swarm.traits("lead", steering=request.param)
    tree(swarm, {"a": "hang"})
    return swarm["lead"]


def tell(swarm, text, **options):
    return swarm.send("lead", text, from_agent="ci", **options)


def test_a_wait_times_out_after_thirty_seconds_by_default(swarm, lead):
    swarm.send("lead", "call WaitAgent")
    swarm.advance(30, ms=-1)
    assert lead.status == "waiting"

    swarm.advance(ms=1)
    assert wake_reasons(lead) == ["timeout"]


def test_a_wait_is_kept_under_the_harnesss_tool_time_limit(swarm, lead):
    swarm.send("lead", "wait 86400")
    swarm.advance(minutes=10, ms=-1)

    assert wake_reasons(lead) == ["timeout"]


def test_a_wait_returns_with_the_mail_that_woke_it(swarm, lead):
    swarm.send("lead", "wait 60")
    tell(swarm, "news")

    assert (wake_reasons(lead), by_turn(lead)) == (["mail"], [["wait 60", "news"]])


def test_a_wait_puts_in_mail_that_did_not_ask_to_steer(swarm, lead):
    swarm.send("lead", "sleep 5\nwait 60")
    tell(swarm, "news", steer=False)
    swarm.advance(5)

    assert (wake_reasons(lead), by_turn(lead)) == (["mail"], [["sleep 5\nwait 60", "news"]])


def test_a_wait_returns_at_once_for_mail_that_came_just_before_it_and_only_once(swarm, lead):
    swarm.send("lead", "sleep 5\nwait 60\nwait 60")
    tell(swarm, "news")
    swarm.advance(5)

    assert (wake_reasons(lead), lead.status) == (["mail"], "waiting")


def test_a_wait_does_not_return_for_mail_that_was_read_before_it(swarm):
    tree(swarm, {"a": "hang"})
    swarm.send("lead", "work 5\nsleep 1\nwait 60")
    tell(swarm, "news")
    swarm.advance(66)

    assert wake_reasons(swarm["lead"]) == ["timeout"]


@pytest.mark.parametrize("steer", [False, True])
def test_a_wait_returns_for_the_person(swarm, lead, steer):
    swarm.send("lead", "wait 60")
    swarm.send("lead", "hello", steer=steer)

    assert wake_reasons(lead) == ["person"]
    assert by_turn(lead) == ([["wait 60", "hello"]] if steer else [["wait 60"], ["hello"]])


def test_a_wait_returns_when_nothing_else_in_its_tree_is_at_work(swarm):
    swarm.new("stranger", "hang")
    swarm.new("lead", "wait 60")

    assert wake_reasons(swarm["lead"]) == ["nothing_running"]


def test_a_wait_under_way_returns_when_the_last_other_session_stops(swarm):
    tree(swarm, {"a": None})
    swarm.send("lead", "work 10")
    swarm.send("lead/a", "wait 60")
    swarm.advance(10)

    assert wake_reasons(swarm["lead/a"]) == ["nothing_running"]


@pytest.mark.seeds(3)
def test_the_last_childs_report_counts_as_mail_and_not_as_nothing_running(swarm):
    swarm.new("lead", "spawn a work 10\nwait 60")
    swarm.advance(10)

    assert wake_reasons(swarm["lead"]) == ["mail"]


def test_a_session_that_waits_to_retry_is_at_work(swarm):
    tree(swarm, {"a": "fail 529 Overloaded"})
    swarm.send("lead", "wait 5")
    swarm.advance(5)

    assert wake_reasons(swarm["lead"]) == ["timeout"]


REASONS = ["person", "paused", "turn_cap", "mail", "capacity"]


@pytest.mark.parametrize("expected", REASONS)
def test_of_several_reasons_a_wait_gives_the_most_pressing(swarm, expected):
    holds = REASONS[REASONS.index(expected) :]
    tree(swarm, {"a": "sleep 120\nwait 60\nhang", "b": "hang"}, capacity=1)
    if "mail" in holds:
        swarm.send("lead/a", "steered", from_agent="ci")
    if "turn_cap" in holds:
        swarm.set_turn_cap("lead/a", MINUTE)
        swarm.advance(60)
        swarm.send("lead/a", "held", from_agent="ci")
    if "person" in holds:
        swarm.send("lead/a", "hello")
    if "paused" in holds:
        pause_by_budget(swarm)
    swarm.advance(120)

    assert wake_reasons(swarm["lead/a"]) == [expected]


def test_a_dropped_wait_takes_no_mail_and_no_longer_shows_as_waiting(swarm):
    async def impatient(turn):
        if turn.number == 1:
            await failure_of(turn.call("WaitAgent", {"timeout_ms": 300_000}, timeout=5))
            await turn.sleep(60)

    swarm.script({"lead": impatient})
    swarm.traits("lead", steering="none")
    tree(swarm, {"a": "hang"})
    swarm.send("lead", "go")
    swarm.advance(5)
    assert swarm["lead"].status == "running"

    tell(swarm, "news")
    swarm.wait("lead")
    assert by_turn(swarm["lead"]) == [["go"], ["news"]]


def test_a_call_that_has_outlived_the_harnesss_time_limit_takes_no_mail(swarm):
    async def lead(turn):
        if turn.number == 1:
            arguments = {"name": "slow", "message": "hang"}
            await failure_of(turn.call("Agent", arguments, timeout=600, quietly=True))
            await turn.sleep(200)

    swarm.configure(agent_start_timeout_ms=20 * MINUTE)
    swarm.script({"lead": lead})
    swarm.traits("lead", steering="none")
    swarm.traits("lead/slow", start_seconds=700)
    swarm.new("lead", "go")
    tell(swarm, "news")
    swarm.wait("lead")

    assert by_turn(swarm["lead"]) == [["go"], ["news"]]


@pytest.mark.parametrize("call", ["list", "send a hello", "read a", "send nobody hello"])
def test_without_steering_mail_comes_attached_to_the_next_tool_result(swarm, call):
    swarm.traits("lead", steering="none")
    tree(swarm, {"a": "hang"})
    swarm.send("lead", f"sleep 5\n{call}\nhang")
    tell(swarm, "would have steered")
    swarm.send("lead", "would have waited", from_agent="bot", steer=False)
    swarm.advance(5)

    assert [(mail.text, mail.via) for mail in swarm["lead"].mail[1:]] == [("would have steered", "attached")]
    assert waiting(swarm["lead"]) == ["would have waited"]


@pytest.mark.seeds(8)
def test_attached_mail_that_was_not_read_returns_as_a_possible_repeat(swarm):
    async def cut_short(turn):
        if turn.number == 1:
            await turn.sleep(5)
            await turn.list()
            turn.fail()

    swarm.script({"lead": cut_short})
    swarm.traits("lead", steering="none")
    swarm.new("lead", "go")
    tell(swarm, "news")
    swarm.wait("lead")

    assert [(mail.via, mail.possible_repeat) for mail in swarm["lead"].mail[1:]] == [
        ("attached", False),
        ("prompt", True),
    ]


def test_a_steer_that_is_never_answered_ends_only_one_wait(swarm):
    async def waiter(turn):
        await turn.work(10)
        for _ in range(3):
            await turn.wait(30)

    swarm.traits("lead", steering="silent")
    swarm.script({"lead": waiter})
    swarm.new("lead", "go")
    swarm.new("a", "hang", parent="lead")
    swarm.send("lead", "hello", from_agent="ci")
    swarm.advance(minutes=2)
    assert wake_reasons(swarm["lead"])[:3] == ["mail", "timeout", "timeout"]


def test_waits_that_keep_running_out_grow_longer_until_there_is_other_work(swarm):
    async def poller(turn):
        for works in [False] * 5 + [True]:
            if works:
                await turn.work(1)
            began = swarm.now
            await turn.wait(0.001)
            turn.note(swarm.now - began)

    swarm.script({"lead": poller})
    tree(swarm, {"a": "hang"})
    swarm.ask("lead", "go")
    assert swarm["lead"].notes[-6:] == [1, 1_000, 5_000, 30_000, 30_000, 1]
