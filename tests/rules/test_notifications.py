"""The events that `notifyCommand` gets."""

from tests.rules.support import MINUTE, notified, read_only, tree


def test_the_person_is_told_once_of_a_request_that_needs_them(swarm):
    tree(swarm, {"a": "ask Push to main"})
    swarm.new("bold", "ask\nhang", policy="approve-all")
    swarm.crash_daemon()

    [request] = swarm.pending()
    assert notified(swarm, "needs_person") == [
        {
            "event": "needs_person",
            "sessionId": request.session_id,
            "name": "lead/a",
            "at": swarm.now,
            "permissionId": request.permission_id,
            "title": "Push to main",
        }
    ]


def test_the_person_is_told_of_an_offer(swarm):
    swarm.new("lead", "offer chore echo swept")

    [event] = notified(swarm, "offer")
    assert (event.name, event.title, event.offer_id) == ("lead", "chore", swarm.offers()[0].offer_id)


def test_the_person_is_told_once_of_a_stall_at_any_depth(swarm):
    swarm.script({"lead": read_only})
    tree(swarm, {"a": "hang"})
    swarm.new("solo", "hang")
    swarm.advance(hours=5)

    stalls = sorted((event.name, event.silent_ms) for event in notified(swarm, "stalled"))
    assert stalls == [("lead/a", 20 * MINUTE), ("solo", 20 * MINUTE)]


def test_the_person_is_told_when_a_session_has_used_up_its_retries(swarm):
    swarm.configure(auto_resume_delays_ms=[])
    swarm.new("solo", "exit")

    assert [event.reason for event in notified(swarm, "session_paused")] == [swarm["solo"].summary.paused]


def test_the_person_is_told_once_when_a_budget_pauses_a_tree(swarm):
    tree(swarm, {"a": "work 1", "b": "work 2"}, max_turns=2)
    outcome = swarm.wait("lead", tree=True)

    assert [(event.name, event.reason) for event in notified(swarm, "tree_paused")] == [
        ("lead", outcome.reason)
    ]


def test_a_tree_is_quiet_only_when_no_session_is_at_work_and_not_between_turns(swarm):
    swarm.new("lead", "spawn a work 60; exit")
    swarm.advance(69)
    assert notified(swarm, "tree_quiet") == []

    swarm.advance(1)
    assert [(event.name, event.at) for event in notified(swarm, "tree_quiet")] == [("lead", swarm.now)]
    swarm.crash_daemon()
    swarm.advance(hours=1)
    assert len(notified(swarm, "tree_quiet")) == 1
    swarm.send("lead", "echo more")
    assert len(notified(swarm, "tree_quiet")) == 2
