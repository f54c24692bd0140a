"""Only time in which the machine is awake counts, and a turn that stays silent does not keep its slot."""

import pytest

from acpmux_actors.actors.messages import ClockJumped
from acpmux_actors.view import words
from acpmux_actors.view.swarm import SwarmState
from tests.rules.support import MINUTE, SECOND, notified, read_only, seen, slots, tree, wake_reasons

either_way = pytest.mark.parametrize("hours", [1, -1, 24 * 30])


@either_way
def test_a_clients_timeout_lasts_as_long_whenever_the_clock_jumps(swarm, hours):
    swarm.new("solo", "hang")
    early = swarm.start_wait("solo", timeout=120)
    swarm.advance(minutes=1)
    swarm.jump_clock(hours=hours)
    assert swarm.wait("solo", timeout=30).state == "timeout" and swarm.minutes == 1.5
    assert swarm.result(early).state == "timeout" and swarm.minutes == 2


@either_way
def test_an_agents_wait_lasts_as_long(swarm, hours):
    tree(swarm, {"a": "hang", "b": "wait 30"})
    swarm.advance(10)
    swarm.jump_clock(hours=hours)
    swarm.advance(19)
    assert wake_reasons(swarm["lead/b"]) == []
    swarm.advance(1)
    assert wake_reasons(swarm["lead/b"]) == ["timeout"]


@either_way
@pytest.mark.parametrize("jumps_first", [True, False])
def test_an_agent_that_ignores_a_cancel_gets_its_ten_seconds(swarm, hours, jumps_first):
    swarm.traits("solo", ignores_cancel=True)
    swarm.new("solo", "hang")
    swarm.jump_clock(hours=hours * jumps_first)
    swarm.cancel("solo")
    swarm.jump_clock(hours=hours * (not jumps_first))
    swarm.advance(9)
    assert swarm["solo"].outcomes == []
    swarm.advance(1)
    assert swarm["solo"].outcomes == ["interrupted"]


@either_way
def test_a_jump_is_no_silence_and_hides_none(swarm, hours):
    swarm.new("solo", "hang")
    swarm.advance(minutes=5)
    swarm.jump_clock(hours=hours)
    assert words.silence_ms(swarm.info("solo"), swarm.now) == 5 * MINUTE
    stall = swarm.until(lambda: notified(swarm, "stalled"))[0]
    assert (swarm.minutes, stall.silent_ms, stall.at) == (20, 20 * MINUTE, swarm.now)


@pytest.mark.parametrize(("hours", "minutes_left"), [(2, 0), (-2, 60)])
def test_a_retrys_delay_passes_in_sleep_and_is_not_lengthened(swarm, hours, minutes_left):
    swarm.configure(auto_resume_delays_ms=[60 * MINUTE])
    swarm.new("solo", "hang")
    swarm.kill_agent("solo")
    swarm.jump_clock(hours=hours)
    swarm.until(lambda: swarm.info("solo").turn_count == 2)
    assert swarm.minutes == minutes_left


def test_a_jump_is_followed_once_whatever_fails_meanwhile(swarm):
    tree(swarm, {"a": "hang", "b": "hang"})
    with swarm.full_disk():
        swarm.jump_clock(hours=5)
        swarm.info("lead")
    swarm.advance(ms=2 * SECOND)
    with swarm.broken_actor("lead/b", on=ClockJumped):
        swarm.jump_clock(hours=5)
        swarm.info("lead")
    assert words.silence_ms(swarm.info("lead/a"), swarm.now) == 2 * SECOND


def needs(swarm):
    return [(need.kind, need.heading) for need in SwarmState(swarm.sessions()).needs()]


def test_a_stalled_turn_is_shown_until_it_speaks(swarm):
    swarm.new("solo", "sleep 1500\necho awake\nsleep 60")
    swarm.advance(minutes=19)
    assert needs(swarm) == []
    swarm.advance(minutes=1)
    assert needs(swarm) == [("stall", "solo has stalled")]
    swarm.advance(minutes=5)
    assert needs(swarm) == [] and swarm["solo"].status == "running"


def test_a_turn_that_stays_stalled_gives_up_its_slot_and_is_retried(swarm):
    swarm.script({"lead": read_only})
    tree(swarm, {"a": "hang"})
    swarm.until(lambda: swarm["lead/a"].outcomes)
    assert swarm.minutes == 80 and slots(swarm) == (0, 0)
    swarm.wait("lead", tree=True)
    assert swarm["lead/a"].outcomes == ["errored", "completed"]
    assert "silent for 80 min" in seen(swarm["lead/a"], "auto-resume")[0].text
    assert len(notified(swarm, "stalled")) == 1


def test_a_stalled_turn_is_left_alone_while_a_command_runs(swarm):
    async def builds(turn):
        turn.leave_running(3 * 3600 - 1)
        await turn.hang()

    swarm.script({"solo": builds})
    swarm.new("solo", "go")
    swarm.until(lambda: swarm["solo"].outcomes)
    assert swarm.minutes == 180


def test_a_turn_is_not_ended_for_the_silence_of_its_link(swarm):
    swarm.add_host("box")
    swarm.new("solo", "work 36000", host="box")
    swarm.drop_link("box")
    swarm.advance(hours=5)
    swarm.restore_link("box")
    assert swarm.wait("solo").state == "done" and swarm["solo"].outcomes == ["completed"]


def test_a_stalled_turn_can_be_left_to_run(swarm):
    swarm.configure(stall_retry_after=0)
    swarm.new("solo", "hang")
    swarm.advance(hours=10)
    assert swarm.info("solo").stalled and swarm["solo"].outcomes == []


def test_an_agent_that_only_says_that_it_is_reconnecting_has_stalled(swarm):
    async def reconnects(turn):
        while turn.number == 1:
            await turn.sleep(60)
            turn.update("session_info_update", _meta={"codex": {"error": {"willRetry": True}}})

    swarm.script({"solo": reconnects})
    swarm.new("solo", "go")
    swarm.advance(minutes=81)
    assert swarm["solo"].outcomes == ["errored", "completed"]


def test_the_persons_prompt_passes_a_usage_limit_after_the_clock_is_set_back(swarm):
    swarm.new("first", "limit 36000")
    swarm.new("second")
    swarm.advance(1)
    swarm.jump_clock(hours=-2)
    swarm.send("second", "echo hi")
    swarm.advance(1)
    assert swarm["second"].outcomes == ["completed"]
