"""Past its cap a turn takes no more agent mail, and is told so once."""

from contextlib import suppress

import pytest

from acpmux_actors.core.errors import Refusal
from tests.rules.support import (
    HOUR,
    MINUTE,
    by_turn,
    listen,
    prompt,
    provenances,
    refused,
    seen,
    tree,
    waiting,
    wake_reasons,
)

NOTICE = (
    "Turn cap reached (10 min): finish the current step and end your turn; your inbox digest comes next turn."
)


@pytest.fixture
def lead(swarm):
    """At the start of a turn with a cap of ten minutes. It stays in a turn until it is told "end"."""
    swarm.script({"lead": listen})
    swarm.new("lead")
    swarm.set_turn_cap("lead", 10 * MINUTE)
    swarm.send("lead", "go")
    return swarm["lead"]


def tell(swarm, text, **options):
    return swarm.send("lead", text, from_agent="lane", **options)


def end_turn(swarm):
    swarm.send("lead", "end", steer=True)


def caps(reply):
    return reply.turn_cap_ms, reply.effective_turn_cap_ms


# The setting


def test_an_ordinary_session_has_no_cap(swarm):
    swarm.configure(stall_ms=0)
    swarm.script({"lead": listen})
    session = swarm.new("lead", "go")
    swarm.advance(hours=17)

    assert swarm.set_turn_cap("lead") == {
        "sessionId": session.session_id,
        "turnCapMs": None,
        "effectiveTurnCapMs": None,
    }
    assert tell(swarm, "news").delivery == "steered"


def test_a_sessions_own_cap_wins_over_the_coordinators_default_and_zero_turns_it_off(swarm):
    swarm.new("lead", coordinator=True)

    assert caps(swarm.set_turn_cap("lead")) == (None, 20 * MINUTE)
    assert caps(swarm.set_turn_cap("lead", HOUR)) == (HOUR, HOUR)
    assert caps(swarm.set_turn_cap("lead")) == (HOUR, HOUR)
    assert caps(swarm.set_turn_cap("lead", 0)) == (0, None)
    assert caps(swarm.set_turn_cap("lead", None)) == (None, 20 * MINUTE)


def test_the_coordinator_mark_brings_the_default_cap_to_that_session_alone(swarm):
    tree(swarm, {"a": None})

    marked = swarm.set_coordinator("lead", True)
    assert (marked.coordinator, marked.effective_turn_cap_ms) == (True, 20 * MINUTE)
    assert swarm.set_coordinator("lead") == marked
    swarm.send("lead", "spawn b hang")
    assert caps(swarm.set_turn_cap("lead/a")) == caps(swarm.set_turn_cap("lead/b")) == (None, None)
    assert swarm.set_coordinator("lead", False).effective_turn_cap_ms is None


@pytest.mark.parametrize("cap", [-1, 1.5, "600000", True, 1 << 70])
def test_a_cap_is_a_whole_number_that_is_not_negative(swarm, lead, cap):
    with refused("params.invalid"):
        swarm.set_turn_cap("lead", cap)
    assert swarm.set_turn_cap("lead").turn_cap_ms == 10 * MINUTE


@pytest.mark.parametrize("cap", [0, None, HOUR])
def test_an_agent_can_read_its_cap_but_not_lift_it(swarm, lead, cap):
    agent = swarm.client("lead")

    with refused("permission.person_required"):
        agent.set_turn_cap("lead", cap)
    with refused("permission.person_required"):
        agent.set_coordinator("lead", False)
    assert agent.set_turn_cap("lead").turn_cap_ms == 10 * MINUTE


def test_a_shorter_cap_applies_to_the_running_turn_at_once(swarm, lead):
    swarm.advance(minutes=5)
    tell(swarm, "waits", steer=False)
    swarm.set_turn_cap("lead", 2 * MINUTE)

    assert [mail.text for mail in seen(lead, "notice")] == [NOTICE.replace("10", "2")]
    assert tell(swarm, "news").delivery == "held"


def test_a_longer_cap_replaces_the_wakeup_of_the_old_one(swarm, lead):
    tell(swarm, "waits", steer=False)
    swarm.set_turn_cap("lead", 30 * MINUTE)
    swarm.advance(minutes=30, ms=-1)
    assert seen(lead, "notice") == []

    swarm.advance(ms=1)
    assert len(seen(lead, "notice")) == 1


def test_lifting_the_cap_lets_held_mail_into_the_running_turn(swarm, lead):
    swarm.advance(minutes=10)
    tell(swarm, "held")
    swarm.set_turn_cap("lead", 0)

    assert tell(swarm, "news").delivery == "steered"
    assert by_turn(lead) == [["go", NOTICE, "held", "news"]]


def test_marking_a_coordinator_caps_its_running_turn(swarm):
    swarm.new("lead", "hang")
    swarm.advance(minutes=20)
    swarm.set_coordinator("lead", True)

    assert tell(swarm, "news").delivery == "held"


# Under and past the cap


def test_under_the_cap_agent_mail_steers_in_and_no_notice_is_sent(swarm, lead):
    swarm.advance(minutes=10, ms=-1)
    assert tell(swarm, "news").delivery == "steered"

    swarm.advance(hours=1)
    assert by_turn(lead) == [["go", "news"]]


def test_from_the_cap_on_agent_mail_is_held_and_the_turn_gets_exactly_one_notice(swarm, lead):
    swarm.advance(minutes=10)

    assert [tell(swarm, text).delivery for text in ("one", "two", "three")] == ["held"] * 3
    assert by_turn(lead) == [["go", NOTICE]]
    assert waiting(lead) == ["one", "two", "three"]


def test_every_kind_of_agent_mail_is_held(swarm, lead):
    swarm.advance(minutes=10)
    swarm.new("child", "send .. from within\nstop end_turn", parent="lead")
    swarm.set_shared("lead", True)
    swarm.new("stranger", "send lead from outside")
    swarm.client("stranger").send("lead", "from a command")

    kinds = [mail.kind for mail in lead.summary.queue]
    assert kinds == ["subsession_message", "lane_report", "agent_message", "agent_message"]
    assert swarm["lead/child"].calls[0].result["delivery"] == "held"
    assert lead.texts == ["go", NOTICE]


def test_the_daemon_never_cancels_a_turn_for_its_age(swarm, lead):
    swarm.configure(stall_ms=0)
    swarm.new("other")  # which reads that
    swarm.advance(minutes=10)
    tell(swarm, "held")
    swarm.advance(hours=17)

    assert (lead.status, lead.outcomes, lead.journal("cancel")) == ("running", [], [])
    assert lead.texts == ["go", NOTICE]


def test_past_the_cap_steer_only_agent_mail_is_refused_with_the_reason(swarm, lead):
    swarm.advance(minutes=10)
    connection = swarm.raw()
    error = connection.answer(prompt(connection, "lead", "now", fromAgent="lane", steerOnly=True)).error

    assert (error.code, error.data.reason, error.data.turn_cap) == (-32602, "steer.unavailable", True)
    assert connection.received("_acpmux/prompt_accepted") == []
    assert (waiting(lead), lead.texts) == ([], ["go"])


@pytest.mark.parametrize("steering", ["injects", "none"])
def test_past_the_cap_an_agents_interrupt_waits_like_the_rest_and_stops_nothing(swarm, steering):
    swarm.traits("lead", steering=steering)
    swarm.new("lead", "work 1500", coordinator=True)
    swarm.advance(minutes=20)
    tell(swarm, "earlier")

    assert tell(swarm, "stop that", interrupt=True).delivery == "held"
    swarm.wait("lead")
    assert swarm["lead"].outcomes == ["completed", "completed"]
    assert by_turn(swarm["lead"])[1] == ["earlier", "stop that"]


@pytest.mark.parametrize("how", ["steer", "steer_only"])
def test_past_the_cap_the_persons_steer_still_goes_in(swarm, lead, how):
    swarm.advance(minutes=10)
    tell(swarm, "held")

    assert swarm.send("lead", "mine", **{how: True}).delivery == "steered"
    assert by_turn(lead) == [["go", NOTICE, "mine"]]


def test_past_the_cap_send_now_steers_one_held_message_in(swarm, lead):
    swarm.advance(minutes=10)
    tell(swarm, "one")
    second = tell(swarm, "two")

    assert swarm.send_now("lead", second.prompt_id) == {"ok": True}
    assert (lead.texts, waiting(lead)) == (["go", NOTICE, "two"], ["one"])
    assert lead.mail[-1].sender == "lane"
    end_turn(swarm)
    assert by_turn(lead)[1] == ["one"]


def test_past_the_cap_daemon_mail_goes_in_and_brings_no_notice(swarm):
    swarm.new("lead", "offer chore echo swept\nwork 1500\nfail 529 Overloaded", coordinator=True)
    swarm.advance(minutes=21)
    swarm.announce("main", "main is frozen", urgent=True)
    swarm.accept_offer(swarm.offers()[0].offer_id)
    swarm.wait("lead")

    mail = [(each.kind, each.via, each.turn) for each in swarm["lead"].mail if not each.possible_repeat]
    assert mail == [
        ("person", "prompt", 1),
        ("announcement", "steer", 1),
        ("offer result", "steer", 1),
        ("auto-resume", "prompt", 2),
    ]


def test_held_mail_reaches_the_next_turn_as_one_prompt_and_that_turn_has_its_own_cap(swarm, lead):
    swarm.advance(minutes=15)
    tell(swarm, "one")
    tell(swarm, "two")
    end_turn(swarm)
    swarm.advance(minutes=9)
    assert tell(swarm, "three").delivery == "steered"
    swarm.advance(minutes=1)
    assert [tell(swarm, text).delivery for text in ("four", "five")] == ["held", "held"]

    assert by_turn(lead) == [["go", NOTICE, "end"], ["one", "two", "three", NOTICE]]
    assert [mail.via for mail in lead.mail if mail.text in ("one", "two")] == ["prompt", "prompt"]


def test_a_wait_returns_turn_cap_as_soon_as_mail_is_held(swarm):
    tree(swarm, {"a": "hang"})
    swarm.set_turn_cap("lead", MINUTE)
    swarm.send("lead", "wait 300\nwait 300\nhang")
    swarm.advance(minutes=2)
    assert wake_reasons(swarm["lead"]) == []

    tell(swarm, "held")
    assert wake_reasons(swarm["lead"]) == ["turn_cap", "turn_cap"]
    assert waiting(swarm["lead"]) == ["held"]


def test_in_a_flood_the_persons_line_goes_first_and_the_turn_can_end(swarm):
    async def coordinator(turn):
        while turn.take() and not turn.capped:
            await turn.work(minutes=2)

    async def chatter(turn):
        for number in range(4):
            await turn.work(minutes=7 if number else turn.random.uniform(0, 7))
            await turn.send(None, str(number))

    swarm.script({"lead": coordinator, "lead/*": chatter})
    tree(swarm, {f"lane{i}": "go" for i in range(30)}, capacity=30, coordinator=True)
    swarm.send("lead", "go")
    swarm.advance(minutes=21)
    swarm.send("lead", "status?")
    swarm.wait("lead", tree=True)

    lead = swarm["lead"]
    assert lead.turns[0].minutes == 22
    assert by_turn(lead)[1][0] == "status?"
    assert [mail.turn for mail in seen(lead, "notice")] == [1]
    assert len(seen(lead, "message")) == 120


# The notice


def test_the_notice_names_its_turn_and_the_session_records_it(swarm, lead):
    swarm.advance(minutes=10)
    tell(swarm, "held")

    turn_id, logged = lead.turns[0].id, lead.events("user_message")[-1].msg
    assert (logged.prompt_id, logged.turn_id, logged.text) == (f"turn-cap-{turn_id}", turn_id, NOTICE)
    assert provenances(lead)[-1] == {"kind": "turn_cap", "turnId": turn_id, "capMs": 10 * MINUTE}
    assert lead.summary.turn_cap_noticed == turn_id


@pytest.mark.parametrize(("cap", "minutes"), [(1, 1), (MINUTE, 1), (MINUTE + 1, 2)])
def test_the_notice_rounds_minutes_up(swarm, lead, cap, minutes):
    swarm.set_turn_cap("lead", cap)
    swarm.advance(ms=cap)
    tell(swarm, "held")

    assert lead.texts[-1] == NOTICE.replace("10", str(minutes))


def test_the_notice_comes_at_the_cap_if_agent_mail_already_waits(swarm, lead):
    tell(swarm, "waits", steer=False)
    swarm.advance(minutes=10, ms=-1)
    assert lead.texts == ["go"]

    swarm.advance(ms=1)
    assert lead.texts == ["go", NOTICE]


def test_a_turn_with_no_agent_mail_waiting_gets_no_notice(swarm, lead):
    swarm.send("lead", "the person's next prompt")
    swarm.announce("style", "no tabs")
    swarm.unsend("lead", tell(swarm, "withdrawn", steer=False).prompt_id)
    swarm.advance(hours=1)

    assert lead.texts == ["go"]
    assert lead.summary.turn_cap_noticed is None


@pytest.mark.seeds(8)
def test_mail_that_comes_as_the_turn_crosses_its_cap_gets_the_notice(swarm, lead):
    swarm.new("child", "sleep 600\nsend .. news\nhang", parent="lead")
    swarm.advance(minutes=10)

    assert (lead.texts, waiting(lead)) == (["go", NOTICE], ["news"])


def test_an_agent_without_steering_gets_the_notice_with_its_next_tool_result(swarm):
    swarm.traits("lead", steering="none")
    swarm.new("lead", "work 1300\nlist\nlist", coordinator=True)
    swarm.advance(minutes=21)
    tell(swarm, "held")
    swarm.wait("lead")

    assert [(mail.kind, mail.via, mail.turn) for mail in swarm["lead"].mail[1:]] == [
        ("notice", "attached", 1),
        ("outside message", "prompt", 2),
    ]


def test_a_notice_that_misses_its_turn_is_withdrawn_and_never_reaches_the_next(swarm):
    swarm.traits("lead", steer_seconds=5)
    swarm.new("lead", "work 1202", coordinator=True)
    swarm.advance(minutes=20)
    tell(swarm, "work 60")
    swarm.wait("lead")

    lead = swarm["lead"]
    assert by_turn(lead) == [["work 1202"], ["work 60"]]
    assert [each.msg.prompt_id for each in lead.events("steer_withdrawn")] == [f"turn-cap-{lead.turns[0].id}"]
    assert waiting(lead) == []


@pytest.mark.parametrize("steering", ["declines", "silent", "none"])
def test_a_notice_that_is_not_taken_starts_no_turn(swarm, steering):
    swarm.traits("lead", steering=steering)
    swarm.new("lead", "work 1300", coordinator=True)
    swarm.advance(minutes=20)
    swarm.unsend("lead", tell(swarm, "withdrawn").prompt_id)
    swarm.wait("lead")

    assert (by_turn(swarm["lead"]), waiting(swarm["lead"])) == ([["work 1300"]], [])
    assert len(swarm["lead"].journal("steer")) <= 1


def test_an_unread_notice_does_not_return_to_the_mailbox(swarm):
    swarm.new("lead", "hang", coordinator=True)
    swarm.advance(minutes=20)
    tell(swarm, "held")
    swarm.cancel("lead")

    assert waiting(swarm["lead"]) == ["held"]
    swarm.resume("lead")
    assert by_turn(swarm["lead"]) == [["hang"], ["held"]]


def test_a_client_cannot_use_up_the_notice_by_taking_its_id(swarm, lead):
    with suppress(Refusal):
        tell(swarm, "forged", prompt_id=f"turn-cap-{lead.turns[0].id}")
    swarm.advance(minutes=10)
    tell(swarm, "held")

    assert len(seen(lead, "notice")) == 1


@pytest.mark.parametrize("skip", range(2))
@pytest.mark.parametrize("point", ["before commit", "after commit", "before send", "after send"])
def test_a_turn_gets_one_notice_wherever_the_daemon_dies(swarm, lead, point, skip):
    tell(swarm, "waits", steer=False)
    swarm.crash_daemon_at(point, skip)
    swarm.advance(minutes=10)
    tell(swarm, "held")
    swarm.crash_daemon()
    tell(swarm, "held too")

    assert lead.texts == ["go", NOTICE]
    assert waiting(lead) == ["waits", "held", "held too"]


def test_an_adopted_turn_keeps_its_age_and_gets_its_notice_at_the_cap(swarm, lead):
    tell(swarm, "waits", steer=False)
    swarm.advance(minutes=6)
    swarm.crash_daemon()
    swarm.advance(minutes=4, ms=-1)
    assert lead.texts == ["go"]

    swarm.advance(ms=1)
    assert lead.texts == ["go", NOTICE]


def test_a_cap_that_passed_while_no_daemon_ran_is_noticed_at_the_next_start(swarm, lead):
    tell(swarm, "waits", steer=False)
    swarm.crash_daemon(restart=False)
    swarm.advance(minutes=30)
    swarm.status()

    assert lead.texts == ["go", NOTICE]


def test_the_wakeup_of_an_ended_turn_does_nothing_to_the_next(swarm, lead):
    swarm.advance(minutes=5)
    end_turn(swarm)
    swarm.send("lead", "again")
    tell(swarm, "waits", steer=False)
    swarm.advance(minutes=9)

    assert seen(lead, "notice") == []


def test_the_wakeup_of_a_removed_session_does_nothing_to_its_namesake(swarm, lead):
    tell(swarm, "waits", steer=False)
    swarm.remove("lead")
    swarm.new("lead", "again")
    tell(swarm, "waits", steer=False)
    swarm.advance(minutes=30)

    assert seen(lead, "notice") == []


def test_the_wakeup_fires_once_and_never_arms_itself_again(swarm):
    swarm.configure(stall_ms=0)
    swarm.script({"quiet": listen})
    swarm.new("quiet", "go", coordinator=True)
    swarm.advance(minutes=21)

    assert swarm.world.clock.next_instant() is None
