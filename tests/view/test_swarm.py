from acpmux_actors.core.vocabulary import PauseCause, Status
from acpmux_actors.view import words
from acpmux_actors.view.swarm import SwarmState


def test_every_status_has_its_words_and_every_pause_its_remedy(swarm):
    assert set(Status.__args__) <= set(words.STATUSES)
    summary = swarm.new("lead")
    for cause in PauseCause.__args__:
        summary["pauseCause"] = cause
        assert "`acpmux session resume lead`" in words.how_to_resume(summary)


def test_it_keeps_up_with_the_daemon_and_tells_a_trees_pause_once(swarm):
    swarm.new("lead")
    state = SwarmState(swarm.watch())

    def statuses():
        swarm.status()
        for notification in swarm.notifications(0):
            state.take(notification)
        return [(each.name, state.status(each).label) for each in state.listed()]

    swarm.new("b", parent="lead")
    swarm.new("a", "hang", parent="lead/b")
    assert statuses() == [("lead", "delegating"), ("lead/b", "delegating"), ("lead/b/a", "running")]
    assert (state.needs(), state.slots(state.listed()[0]).active) == ([], 1)
    swarm.cancel("lead", tree=True)
    swarm.remove("lead/b/a")
    assert statuses() == [("lead", "paused"), ("lead/b", "paused")]
    assert [need.heading for need in state.needs()] == ["lead is paused"]
    assert [need.heading for need in state.needs("lead/b")] == ["lead/b is paused"]


def test_the_latest_is_the_running_tool_and_then_the_start_of_the_final_message(swarm):
    async def lead(turn):
        turn.say("First the tests.")
        await turn.work(60, title="pytest -x")
        return "## Summary\n\nAll **green**.\n```\n3 passed\n```"

    swarm.script({"lead": lead})
    swarm.new("lead", "go")
    swarm.advance(seconds=35)
    summary = swarm.summary("lead")
    now = summary.tool.since + 35_000
    assert (words.latest(summary, now), words.silence_ms(summary, now)) == (("35s · pytest -x", "cyan"), 0)
    swarm.wait("lead")
    assert words.latest(swarm.summary("lead"), now) == "All green."
