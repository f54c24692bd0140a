"""A night in virtual time: thirty lanes, a usage limit, a hung lane, two polite agents and a crash."""

import pytest

LANES, STEPS = 30, 70
HUNG = "lead/lane13"
LIMIT_FROM, LIMIT_UNTIL = 60, 360  # minutes into the night


@pytest.mark.virtual
def test_by_morning_the_healthy_work_is_done_and_the_trouble_is_contained(swarm):
    def call_the_model(turn):
        """For five hours, every agent of the busy tree is out of usage."""
        if LIMIT_FROM <= swarm.minutes < LIMIT_UNTIL:
            turn.usage_limit(minutes=LIMIT_UNTIL - swarm.minutes)

    async def coordinator(turn):
        call_the_model(turn)
        while mails := turn.take():
            if mails[0].from_person:
                for i in range(LANES):
                    await turn.spawn(f"lane{i}", "fix your share of the tests")
            await turn.work(minutes=2)

    async def lane(turn):
        # After the limit it is woken in a new turn, and goes on from its notes.
        for step in range(turn.memory.get("done", 0), STEPS):
            call_the_model(turn)
            await turn.work(minutes=turn.random.randint(1, 4))
            await turn.send(None, f"step {step}")
            turn.memory["done"] = step + 1
        return "finished"

    async def hung_lane(turn):
        await turn.hang()

    async def polite(turn):
        if turn.mail[0].from_person:
            await turn.spawn("friend", "hello")
        else:
            await turn.sleep(minutes=1)
            await turn.send("friend" if turn.name == "polite" else None, "No, thank you!")

    swarm.script({"lead": coordinator, "lead/*": lane, HUNG: hung_lane, "polite*": polite})

    # In the evening.
    swarm.new("lead", "go", coordinator=True, capacity=LANES)
    swarm.new("polite", "go")

    # In the night.
    swarm.advance(hours=7)
    swarm.crash_daemon()
    swarm.advance(hours=6)

    # In the morning, each healthy lane has finished, and each of its messages came once, in order.
    mail = swarm["lead"].mail
    for name in {f"lead/lane{i}" for i in range(LANES)} - {HUNG}:
        heard = [each for each in mail if each.sender == name]
        assert [each.text for each in heard if each.kind == "message"] == [f"step {n}" for n in range(STEPS)]
        assert [each.outcome for each in heard if each.kind == "report"] == ["errored", "completed"]

    # With two thousand messages, that tree was never taken for a loop, and no turn ran far past its cap.
    assert swarm["lead"].events("paused") == []
    assert max(turn.minutes for turn in swarm["lead"].turns) <= 24

    # The hung lane was reported and retried, and is now paused and holds no slot.
    assert "silent" in next(each.text for each in mail if each.sender == HUNG)
    assert {event.name for event in swarm.notified if event.event == "stalled"} == {HUNG}
    assert swarm[HUNG].outcomes == ["errored"] * 5 and "stalled" in swarm.info(HUNG).paused
    assert {each.status for each in swarm.sessions("lead")} == {"idle"}

    # The polite pair is paused, with its mail.
    pair = swarm.sessions("polite")
    assert all("loop" in each.paused for each in pair)
    assert sum(each.queued for each in pair) > 0
    assert [event.name for event in swarm.notified if event.event == "tree_paused"] == ["polite"]
