"""Mail goes into a running turn when it can, and comes back if the agent may not have read it."""

import pytest

from tests.rules.support import (
    by_turn,
    listen,
    prompt,
    read_only,
    refused,
    reports,
    seen,
    slots,
    tree,
    waiting,
)


def tell(swarm, text, **options):
    return swarm.send("solo", text, from_agent="ci", **options)


def deliveries(member, text):
    """Each time that the agent saw this text: in which turn, and whether it was labelled a repeat."""
    return [(mail.turn, mail.possible_repeat) for mail in member.mail if mail.text == text]


def test_agent_mail_steers_by_default_and_the_persons_only_on_request(swarm):
    swarm.script({"solo": listen})
    swarm.new("solo", "go")

    assert swarm.send("solo", "person").delivery == "queued"
    assert swarm.send("solo", "person, steering", steer=True).delivery == "steered"
    assert tell(swarm, "agent").delivery == "steered"
    assert tell(swarm, "agent, waiting", steer=False).delivery == "queued"
    assert by_turn(swarm["solo"]) == [["go", "person, steering", "agent"]]


def test_steered_mail_is_answered_by_the_turn_that_took_it(swarm):
    swarm.new("solo", "work 60")
    answer = swarm.ask("solo", "echo noted", steer=True)

    assert [turn.id for turn in swarm["solo"].turns] == [answer["_meta"]["acpmux"]["turnId"]]


def test_steer_only_mail_gets_its_receipt_when_the_agent_has_taken_it(swarm):
    swarm.traits("solo", steer_seconds=3)
    swarm.new("solo", "work 60")
    before = swarm.now

    assert tell(swarm, "now", steer_only=True).delivery == "steered"
    assert swarm.now - before == 3000


@pytest.mark.parametrize(
    ("first", "traits"),
    [
        (None, {}),
        ("work 60", {"steering": "none"}),
        ("work 60", {"steering": "declines"}),
        ("work 1", {"steer_seconds": 3}),
        ("ask", {}),
    ],
    ids=["idle", "cannot steer", "declines", "too late", "asking"],
)
def test_steer_only_mail_that_cannot_steer_is_refused_and_never_delivered(swarm, first, traits):
    swarm.traits("solo", **traits)
    swarm.new("solo", first)
    connection = swarm.raw()
    error = connection.answer(prompt(connection, "solo", "now", fromAgent="ci", steerOnly=True)).error
    swarm.advance(minutes=5)

    assert (error.code, error.data.reason, error.data.turn_cap) == (-32602, "steer.unavailable", False)
    assert connection.received("_acpmux/prompt_accepted") == []
    assert "now" not in swarm["solo"].texts + waiting(swarm["solo"])


def test_steer_only_mail_that_is_never_answered_may_have_arrived_so_it_is_kept(swarm):
    swarm.traits("solo", steering="silent")
    swarm.new("solo", "work 60")

    assert tell(swarm, "now", steer_only=True).delivery == "steered"
    assert deliveries(swarm["solo"], "now") == [(2, True)]


def test_refused_mail_can_be_sent_again_under_the_same_id(swarm):
    swarm.traits("solo", steering="declines")
    swarm.new("solo", "work 60")
    with refused("steer.unavailable"):
        tell(swarm, "news", steer_only=True, prompt_id="p")
    tell(swarm, "news", prompt_id="p")
    swarm.wait("solo")

    assert deliveries(swarm["solo"], "news") == [(2, False)]


def test_one_steer_is_in_flight_and_mail_behind_it_goes_in_together(swarm):
    swarm.traits("solo", steer_seconds=3)
    swarm.new("solo", "work 60")
    for text in ("one", "two", "three", "four"):
        tell(swarm, text)
    swarm.wait("solo")

    solo = swarm["solo"]
    assert [entry.at - solo.turns[0].started_at for entry in solo.journal("steer")] == [3000, 6000]
    assert by_turn(solo) == [["work 60", "one", "two", "three", "four"]]


def test_a_steer_that_races_the_turns_end_goes_once_as_the_next_prompt(swarm):
    swarm.traits("solo", steer_seconds=4)
    swarm.new("solo", "work 1")
    assert tell(swarm, "news").delivery == "steered"
    swarm.wait("solo")

    first, second = swarm["solo"].turns
    assert first.ended_at - first.started_at == 4000  # it settles once the steer is answered
    assert deliveries(swarm["solo"], "news") == [(2, False)]
    assert [event.msg.turn_id for event in swarm["solo"].events("steer_withdrawn")] == [first.id]
    assert second.result.outcome == "completed"


def test_a_turn_waits_ten_seconds_for_an_unanswered_steer_and_the_mail_is_not_lost(swarm):
    swarm.traits("solo", steering="silent")
    swarm.new("solo", "work 60")
    swarm.advance(59)
    tell(swarm, "news")
    swarm.advance(9)
    assert swarm["solo"].outcomes == []

    swarm.advance(2)
    assert by_turn(swarm["solo"]) == [["work 60"], ["news"]]


def test_a_steer_that_is_turned_down_waits_in_its_place(swarm):
    swarm.traits("solo", steering="declines", steer_seconds=3)
    swarm.new("solo", "work 60")
    swarm.send("solo", "one", from_agent="amy", steer=False)
    swarm.send("solo", "two", from_agent="bob")
    swarm.send("solo", "three", from_agent="cat", steer=False)
    swarm.wait("solo")

    assert by_turn(swarm["solo"]) == [["work 60"], ["one", "two", "three"]]
    assert len(swarm["solo"].journal("steer")) == 1


def test_a_late_steer_that_starts_new_work_extends_the_same_turn_and_keeps_its_slot(swarm):
    swarm.script({"lead": read_only})
    swarm.traits("lead/a", steering="starts_turn", steer_seconds=4)
    tree(swarm, {"a": "work 1", "b": "echo next"}, capacity=1)
    swarm.send("lead/a", "work 200\necho extra", from_agent="ci")
    swarm.advance(200)
    assert (swarm["lead/a"].status, slots(swarm)) == ("running", (1, 1))

    assert swarm.wait("lead", tree=True, timeout=600).state == "done"
    assert swarm["lead/a"].texts == ["work 1", "work 200\necho extra"]
    assert swarm["lead/a"].outcomes == ["completed"]
    assert "extra" in reports(swarm["lead"])[0]


def test_only_the_persons_mail_steers_while_a_permission_request_is_open(swarm):
    swarm.new("solo", "ask\nwork 60")
    assert tell(swarm, "agent").delivery == "queued"
    swarm.announce("main", "urgent", urgent=True)
    assert swarm["solo"].journal("steer") == []
    assert swarm.send("solo", "person", steer=True).delivery == "steered"

    swarm.allow("solo")
    swarm.wait("solo")
    [[_, first, *rest]] = by_turn(swarm["solo"])
    assert (first, len(rest)) == ("person", 2)


def test_the_cap_notice_waits_for_the_answer_to_a_permission_request(swarm):
    swarm.new("solo", "ask\nwork 60", coordinator=True)
    swarm.advance(minutes=20)
    tell(swarm, "held")
    assert swarm["solo"].journal("steer") == []

    swarm.allow("solo")
    swarm.wait("solo")
    assert [mail.turn for mail in seen(swarm["solo"], "notice")] == [1]


def test_send_now_steers_the_persons_waiting_prompt_in(swarm):
    swarm.script({"solo": listen})
    swarm.new("solo", "go")
    swarm.send("solo", "one")
    swarm.send_now("solo", swarm.send("solo", "two").prompt_id)

    assert (by_turn(swarm["solo"]), waiting(swarm["solo"])) == ([["go", "two"]], ["one"])


# What counts as read


def test_steered_mail_is_read_once_its_turn_completes(swarm):
    swarm.new("solo", "sleep 60")
    tell(swarm, "news")
    swarm.wait("solo")

    assert (deliveries(swarm["solo"], "news"), waiting(swarm["solo"])) == ([(1, False)], [])


@pytest.mark.parametrize("ending", ["fail", "exit"])
@pytest.mark.parametrize(
    ("steps", "returns"),
    [
        ("sleep 5", True),
        ("sleep 5\necho talk with no tool call", True),
        ("work 5", False),  # which says that it has worked
    ],
)
def test_steered_mail_returns_from_a_failed_turn_unless_output_followed_a_later_tool_call(
    swarm, steps, returns, ending
):
    swarm.new("solo", f"{steps}\n{ending}")
    tell(swarm, "news")
    swarm.wait("solo")

    assert deliveries(swarm["solo"], "news") == [(1, False), (2, True)][: 1 + returns]


def test_a_tool_call_with_no_output_after_it_does_not_show_that_mail_was_read(swarm):
    async def cut_short(turn):
        if turn.number == 1:
            await turn.work(5)
            turn.fail()

    swarm.script({"solo": cut_short})
    swarm.new("solo", "go")
    tell(swarm, "news")
    swarm.wait("solo")

    assert deliveries(swarm["solo"], "news") == [(1, False), (2, True)]


@pytest.mark.parametrize("sender", [None, "ci"])
def test_unread_steered_mail_returns_from_a_cancelled_turn_as_a_possible_repeat(swarm, sender):
    swarm.new("solo", "hang")
    swarm.send("solo", "news", steer=True, from_agent=sender)
    swarm.cancel("solo")
    assert waiting(swarm["solo"]) == ["news"]

    swarm.resume("solo")
    assert deliveries(swarm["solo"], "news") == [(2, True)]


def test_mail_that_never_reached_the_agent_returns_unlabelled(swarm):
    swarm.traits("solo", steer_seconds=3)
    swarm.new("solo", "hang")
    tell(swarm, "in flight, and turned down")
    tell(swarm, "behind it")
    swarm.cancel("solo")
    swarm.advance(10)
    swarm.resume("solo")

    assert [(mail.text, mail.possible_repeat) for mail in swarm["solo"].mail[1:]] == [
        ("in flight, and turned down", False),
        ("behind it", False),
    ]


def test_returned_mail_keeps_its_place_before_its_senders_later_mail(swarm):
    swarm.new("solo", "hang")
    tell(swarm, "one")
    tell(swarm, "two", steer=False)
    swarm.cancel("solo")
    swarm.resume("solo")

    assert by_turn(swarm["solo"])[1] == ["one", "two"]


@pytest.mark.parametrize("text", ["hang", "fail", "exit"])
def test_mail_that_began_a_turn_does_not_return(swarm, text):
    swarm.new("solo")
    tell(swarm, text)
    swarm.cancel("solo")
    swarm.resume("solo")
    swarm.wait("solo")

    assert deliveries(swarm["solo"], text) == [(1, False)]


def test_the_result_of_a_refusal_lists_the_mail_that_began_the_turn(swarm):
    swarm.new("solo")
    tell(swarm, "context", prompt_id="first", wake=False)
    tell(swarm, "stop refusal", prompt_id="second")

    assert [turn.result.refused for turn in swarm["solo"].turns] == [["first", "second"]]


def test_a_result_that_was_read_is_not_replayed_after_a_failed_turn_and_a_restart(swarm):
    async def lead(turn):
        await turn.work(10)
        turn.say("I have read it.")
        turn.fail("Bad request")

    swarm.script({"lead": lead})
    tree(swarm, {"a": "sleep 5\necho result"})
    swarm.send("lead", "go")
    swarm.advance(11)
    swarm.crash_daemon()
    swarm.advance(hours=5)

    assert (by_turn(swarm["lead"]), waiting(swarm["lead"])) == ([["go", "result"]], [])
