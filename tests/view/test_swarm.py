from acpmux_actors.core.vocabulary import PauseCause, Status
from acpmux_actors.view import words
from acpmux_actors.view.outcome import WorkOutcome
from acpmux_actors.view.swarm import SwarmState
from acpmux_actors.view.text import plain
from tests.rules.work import add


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


def test_a_task_says_that_its_worker_is_paused_for_as_long_as_it_is(swarm):
    swarm.new("lead")
    add(swarm, {"a": "hang"})
    state = SwarmState(swarm.watch())

    def detail():
        swarm.status()
        for notification in swarm.notifications(0):
            state.take(notification)
        for root in state.due_boards(2**60):
            state.take_board(swarm.tasks(root), 0)
        return plain([state.detail(state.tasks["lead/a"])])

    assert detail() == ""
    swarm.cancel("lead/a", tree=True)
    assert detail() == f"paused: {swarm.summary('lead/a').paused}"
    waited = swarm.wait("lead", tree=True)
    assert (waited.state, waited.reason) == ("paused", "lead/a is paused: the person cancelled it")
    _, remedy = WorkOutcome("lead", waited, swarm.tasks("lead"), []).obstacle()
    assert "`acpmux session resume lead/a`" in remedy
    swarm.send("lead/a", "hang")
    swarm.resume("lead/a")
    assert detail() == ""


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
