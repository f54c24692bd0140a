"""After a failure a session waits, goes on by itself if the cause may pass, and gives up in the end."""

from itertools import pairwise

import pytest

from acpmux_actors.presets.codex import Codex
from tests.rules.support import (
    HOUR,
    MINUTE,
    SECOND,
    by_turn,
    notified,
    prompt,
    provenances,
    read_only,
    refused,
    reports,
    seen,
    slots,
    tree,
    waiting,
)


async def overloaded(turn):
    turn.overloaded()


def gaps(member):
    """From the end of each turn to the start of the next."""
    return [later.started_at - earlier.ended_at for earlier, later in pairwise(member.turns)]


@pytest.mark.parametrize("failure", ["exit", "fail 529 Overloaded", "fail Connection reset by peer"])
def test_after_a_passing_failure_the_agent_is_asked_to_check_its_work_and_go_on(swarm, failure):
    swarm.new("solo", failure)
    solo = swarm["solo"]
    assert (solo.status, solo.summary.retry_at) == ("retrying", swarm.now + 10 * SECOND)

    assert swarm.wait("solo").state == "done"
    assert (solo.outcomes, gaps(solo)) == (["errored", "completed"], [10 * SECOND])
    assert provenances(solo)[1] == {"kind": "auto_resume"}
    assert "Check" in solo.texts[1] and "continue" in solo.texts[1]


def test_after_a_lasting_failure_nothing_starts_by_itself(swarm):
    swarm.new("solo", "fail Bad request")
    outcome = swarm.wait("solo")
    swarm.advance(hours=5)

    assert (outcome.state, outcome.reason) == ("failed", "Bad request")
    assert swarm["solo"].outcomes == ["errored"]


def test_agent_mail_waits_out_the_delay_after_any_failure(swarm):
    swarm.new("solo", "fail Bad request")
    assert swarm.send("solo", "news", from_agent="ci").delivery == "queued"
    swarm.wait("solo")

    assert (by_turn(swarm["solo"])[1], gaps(swarm["solo"])) == (["news"], [10 * SECOND])


def test_the_turn_after_the_delay_begins_with_the_auto_resume_mail(swarm):
    swarm.new("solo", "sleep 5\nexit")
    swarm.send("solo", "news", from_agent="ci", steer=False)
    swarm.wait("solo")

    assert [mail.kind for mail in swarm["solo"].mail if mail.turn == 2] == ["auto-resume", "outside message"]


def test_a_new_prompt_from_the_person_ends_the_delay_and_an_old_one_does_not(swarm):
    swarm.new("solo", "sleep 5\nlimit 3600")
    swarm.send("solo", "echo old")
    swarm.advance(60)
    assert swarm["solo"].outcomes == ["errored"]

    swarm.send("solo", "echo new")
    assert [mail.text for mail in seen(swarm["solo"], "person")][1:] == ["echo old", "echo new"]
    swarm.advance(hours=2)
    assert len(swarm["solo"].turns) == 3


def test_the_delays_grow_and_when_they_are_used_up_the_session_pauses_with_the_reason(swarm):
    swarm.script({"solo": overloaded})
    swarm.new("solo", "go")
    outcome = swarm.wait("solo")

    assert gaps(swarm["solo"]) == [10 * SECOND, MINUTE, 5 * MINUTE, 20 * MINUTE]
    assert outcome.state == "paused" and "Overloaded" in outcome.reason
    assert swarm["solo"].summary.paused == outcome.reason


def test_resuming_a_session_that_gave_up_tries_again_from_the_first_delay(swarm):
    swarm.configure(auto_resume_delays_ms=[SECOND])
    swarm.script({"solo": overloaded})
    swarm.new("solo", "go")
    swarm.wait("solo")
    swarm.resume("solo")
    swarm.wait("solo")

    assert gaps(swarm["solo"]) == [SECOND, 0, SECOND]


def test_a_completed_turn_resets_the_delays(swarm):
    swarm.new("solo")
    for _ in range(2):
        swarm.send("solo", "exit")
        swarm.wait("solo")

    assert gaps(swarm["solo"]) == [10 * SECOND, 0, 10 * SECOND]


def test_a_delay_survives_a_restart(swarm):
    swarm.new("solo", "limit 3600")
    swarm.advance(minutes=30)
    swarm.lose_power()
    swarm.resume("solo")
    swarm.wait("solo")

    assert gaps(swarm["solo"]) == [HOUR]


def test_a_cancel_ends_the_retries(swarm):
    swarm.new("solo", "limit 3600")
    swarm.cancel("solo")

    assert swarm.wait("solo", timeout=1).state == "paused"
    swarm.advance(hours=2)
    assert len(swarm["solo"].turns) == 1


def test_a_retry_needs_a_slot_like_any_other_turn(swarm):
    tree(swarm, {"a": "exit", "b": "work 60"}, capacity=1)
    swarm.advance(59)
    assert (swarm["lead/a"].status, slots(swarm)) == ("waits_for_slot", (1, 1))

    swarm.advance(1)
    assert swarm["lead/a"].outcomes == ["errored", "completed"]


def test_a_usage_limit_with_no_stated_reset_is_tried_at_the_last_delay_for_24_hours(swarm):
    async def limited(turn):
        turn.usage_limit()

    swarm.configure(auto_resume_delays_ms=[SECOND, 2 * HOUR])
    swarm.script({"solo": limited})
    swarm.new("solo", "go")
    outcome = swarm.wait("solo")

    assert gaps(swarm["solo"]) == [2 * HOUR] * 12
    assert outcome.state == "paused" and "usage limit" in outcome.reason


def test_a_limit_is_retried_at_its_stated_reset_however_far_off_and_the_person_is_told(swarm):
    async def limited(turn):
        if hours := {1: 120, 2: 5}.get(turn.number):
            turn.usage_limit(hours=hours)

    swarm.script({"solo": limited})
    swarm.new("solo", "go")
    swarm.advance(hours=126)

    assert gaps(swarm["solo"]) == [120 * HOUR, 5 * HOUR]
    assert len(notified(swarm, "long_limit")) == 1


def test_a_rate_limit_is_tried_again_soon_and_then_less_often(swarm):
    async def limited(turn):
        if turn.number <= 5:
            turn.fail("429 Too Many Requests")

    swarm.script({"solo": limited})
    swarm.new("solo", "go")

    assert swarm.wait("solo").state == "done"
    assert gaps(swarm["solo"]) == [10 * SECOND, MINUTE, 5 * MINUTE, 20 * MINUTE, 20 * MINUTE]


async def needs_the_good_key(turn):
    if turn.env.get("KEY") != "good":
        turn.fail("Authentication required", -32000)
    return "logged in"


def test_a_login_that_lost_a_race_is_tried_once_in_a_new_process(swarm):
    tokens = []

    async def racing(turn):
        tokens.append(turn.env["ACPMUX_SESSION_TOKEN"])
        if turn.number == 1:
            turn.fail("Your refresh token was already used")
        return turn.env.get("KEY", "none")

    swarm.script({"solo": racing})
    swarm.new("solo", "go")

    assert swarm.wait("solo").state == "done"
    assert len(set(tokens)) == 2

    swarm.world.environ["KEY"] = "by accident"
    swarm.kill_agent("solo")
    assert swarm.client().ask("solo", "go").text == "none"


@pytest.mark.parametrize("act", ["send", "resume"])
def test_after_a_failed_login_the_person_is_told_and_their_new_key_is_taken(swarm, act):
    swarm.script({"lead": read_only, "lead/a": needs_the_good_key})
    swarm.new("lead", env={"KEY": "bad"})
    swarm.new("a", "go", parent="lead")
    swarm.advance(hours=1)
    assert swarm["lead/a"].outcomes == ["errored"] * 2
    assert "Log in" in notified(swarm, "session_paused")[0].reason

    swarm.crash_daemon()
    swarm.world.environ["KEY"] = "good"
    person = swarm.client()
    person.send("lead/a", "on") if act == "send" else person.resume("lead/a")
    assert swarm.wait("lead/a").text == "logged in"

    swarm.world.environ["KEY"] = "by accident"
    swarm.kill_agent("lead/a")
    assert swarm.client().ask("lead/a", "again").text == "logged in"


def test_an_account_without_credit_pauses_at_once_and_goes_on_when_resumed(swarm):
    swarm.new("solo", "fail Quota exceeded. Check your plan and billing details.")
    swarm.advance(hours=30)
    assert swarm["solo"].outcomes == ["errored"]
    assert "needs credit" in notified(swarm, "session_paused")[0].reason

    swarm.resume("solo")
    assert swarm.wait("solo").state == "done"


def test_reports_of_repeated_failures_do_not_wake_the_parent(swarm):
    swarm.script({"lead": read_only, "lead/a": overloaded})
    tree(swarm, {"a": "go"})
    swarm.advance(minutes=10)

    assert len(swarm["lead/a"].turns) == len(reports(swarm["lead"])) == 4
    assert len(swarm["lead"].turns) == 1
    swarm.wait("lead", tree=True)
    assert (len(swarm["lead"].turns), waiting(swarm["lead"])) == (2, [])


@pytest.mark.parametrize("states_reset", [True, False])
def test_thirty_lanes_go_on_after_a_five_hour_limit_with_no_flood_of_reports(swarm, states_reset):
    async def lane(turn):
        if swarm.minutes < 300:
            turn.usage_limit(minutes=300 - swarm.minutes if states_reset else 0)
        return "done"

    swarm.configure(auto_resume_delays_ms=[SECOND, HOUR])
    swarm.script({"lead": read_only, "lead/*": lane})
    tree(swarm, {f"lane{i}": "go" for i in range(30)})
    lead_turns = len(swarm["lead"].turns)
    swarm.advance(minutes=299)
    assert len(swarm["lead"].turns) == lead_turns

    assert swarm.wait("lead", tree=True).state == "done"
    assert swarm["lead"].texts.count("done") == 30


def test_a_prompt_that_is_refused_as_busy_waits_and_is_tried_again(swarm):
    async def busy_once(turn):
        if turn.number == 2:
            turn.busy()
        turn.say_later("an afterthought", 1)
        return f"got {turn.text}"

    swarm.script({"solo": busy_once})
    swarm.new("solo", "one")
    swarm.advance(2)

    assert swarm.ask("solo", "two").text == "got two"
    assert [(mail.text, mail.possible_repeat) for mail in swarm["solo"].mail] == [
        ("one", False),
        ("two", False),
    ]


def test_a_failed_start_answers_the_open_prompt_and_keeps_its_mail_for_the_retry(swarm):
    swarm.new("solo")
    swarm.kill_agent("solo")
    swarm.traits("solo", start="exits")
    with refused("start.failed") as failure:
        swarm.ask("solo", "echo hi")
    assert "code 1" in failure.value.message and "fails at start" in failure.value.message
    assert (swarm["solo"].status, waiting(swarm["solo"])) == ("retrying", ["echo hi"])

    swarm.traits("solo", start="works")
    assert swarm.wait("solo").text == "hi"
    assert swarm["solo"].texts == ["echo hi"]


def test_an_error_that_codex_dresses_as_end_turn_is_a_failed_turn(swarm):
    async def dressed(turn):
        turn.update("session_info_update", _meta={"codex": {"threadStatus": {"type": "systemError"}}})
        return "The model is gone."

    swarm.world.programs.add("codex-acp")
    swarm.configure(harnesses={"codex": {"argv": ["codex-acp"]}})
    swarm.traits("solo", modes=(Codex.mode,))
    swarm.script({"solo": dressed})
    swarm.new("solo", "go", harness="codex")

    assert swarm["solo"].outcomes == ["errored"]
    assert "The model is gone." in swarm["solo"].turns[0].result.error


def test_a_parent_that_was_promised_a_retry_is_woken_when_it_fails_for_good(swarm):
    async def child(turn):
        if turn.number == 1:
            turn.overloaded()
        turn.fail("prompt is too long")

    swarm.script({"lead/a": child})
    swarm.new("lead", "spawn a job")
    swarm.wait("lead", tree=True)
    assert "prompt is too long" in seen(swarm["lead"], "report")[-1].body


def test_queued_prompts_wait_until_the_work_that_was_cut_short_has_resumed(swarm):
    async def limited(turn):
        await turn.work(1)
        if turn.number <= 3:
            turn.fail("usage limit reached")

    swarm.script({"solo": limited})
    swarm.new("solo", "write it")
    swarm.send("solo", "push it")
    swarm.wait("solo")
    assert [mail.kind for mail in swarm["solo"].mail] == ["person", *["auto-resume"] * 3, "person"]


def test_a_turn_that_worked_is_not_run_again_because_its_error_says_busy(swarm):
    async def deploy(turn):
        if turn.number == 1:
            await turn.work(minutes=40)
            turn.fail("EBUSY: resource busy or locked")

    swarm.script({"solo": deploy})
    swarm.new("solo", "deploy")
    swarm.wait("solo")
    assert [mail.kind for mail in swarm["solo"].mail] == ["person", "auto-resume"]


def test_limits_with_short_resets_back_off_and_spend_no_budget(swarm):
    async def limited(turn):
        turn.usage_limit(hours=2 / 3600)

    swarm.script({"solo": limited})
    swarm.new("solo", "go", max_turns=3)
    swarm.advance(minutes=10)
    assert (swarm["solo"].summary.turn_count, swarm["solo"].status) == (6, "retrying")


def test_a_start_that_fails_at_once_still_gives_the_receipt_first(swarm):
    swarm.configure(harnesses={"mine": {"preset": "scripted"}}, idle_agent_ms=0)
    swarm.new("solo", harness="mine")
    swarm.advance(1)
    swarm.configure(harnesses={})
    connection = swarm.raw()
    answer = connection.answer(prompt(connection, "solo", "hello"))
    assert answer["error"]["data"]["reason"] == "start.failed"
    assert len(connection.received("_acpmux/prompt_accepted")) == swarm["solo"].summary.queued == 1


def test_a_turn_that_speaks_again_after_a_stall_is_watched_again(swarm):
    async def slow(turn):
        await turn.sleep(minutes=25)
        turn.say("back")
        await turn.hang()

    swarm.script({"solo": slow})
    swarm.new("solo", "go")
    swarm.advance(minutes=100)
    assert len(notified(swarm, "stalled")) == 2 and swarm["solo"].outcomes == []
