"""The shapes that clients rely on, as JSON-RPC."""

from itertools import groupby

import pytest

from tests.rules.support import MINUTE, listen, prompt, tree

SUMMARY = {
    *("sessionId", "name", "parent", "harness", "cwd", "status", "paused", "queued", "turnCount", "lastSeq"),
    *("lastOutcome", "lastOutputAt", "retryAt", "usage", "branch", "host", "turn"),
}


@pytest.fixture
def wire(swarm):
    return swarm.raw()


def result(wire, method, **params):
    return wire.call(f"_acpmux/{method}", **params).result


def test_status_names_the_processes_the_socket_and_the_version(wire):
    assert set(result(wire, "status")) == {"pid", "hostPid", "socket", "version", "notifyProblem"}


def test_a_prompt_gets_a_receipt_then_its_updates_then_a_response(swarm, wire):
    session_id = wire.call("session/new", cwd="/project", mcpServers=[]).result.session_id
    before = len(wire.messages)
    response = wire.answer(prompt(wire, session_id, "echo hi", promptId="p"))

    receipt, update, last = wire.messages[before:]
    assert receipt.method == "_acpmux/prompt_accepted"
    assert receipt.params == {"sessionId": session_id, "promptId": "p", "delivery": "started"}
    assert (update.method, update.params["update"].content.text) == ("session/update", "hi")
    assert last is response
    assert response.result == {
        "stopReason": "end_turn",
        "_meta": {"acpmux": {"promptId": "p", "turnId": swarm[session_id].turns[0].id}},
    }


def test_a_receipt_says_what_became_of_the_mail(swarm):
    def delivery(name, **options):
        return swarm.send(name, "hang", from_agent="ci", **options).delivery

    tree(swarm, {"a": None, "b": None}, capacity=1)
    assert delivery("lead/a") == "started"
    assert delivery("lead/a") == "steered"
    assert delivery("lead/a", steer=False) == "queued"
    assert delivery("lead/b") == "waits_for_slot"
    swarm.set_turn_cap("lead/a", MINUTE)
    swarm.advance(60)
    assert delivery("lead/a") == "held"
    swarm.cancel("lead/a")
    assert delivery("lead/a") == "paused"


def test_an_errored_turn_answers_with_an_error_and_a_cancelled_one_with_its_stop_reason(swarm, wire):
    swarm.new("solo")
    assert "Bad request" in wire.answer(prompt(wire, "solo", "fail Bad request")).error.message

    request = prompt(wire, "solo", "hang")
    wire.notify("session/cancel", sessionId="solo")
    assert wire.answer(request).result.stop_reason == "cancelled"


def test_the_steering_method_answers_as_an_agent_would(swarm, wire):
    swarm.script({"solo": listen})
    swarm.new("solo")
    params = {"sessionId": "solo", "prompt": [{"type": "text", "text": "end"}]}
    idle = wire.call("_session/steering", **params, _meta={"steering": {"idleBehavior": "promptRequired"}})
    assert (idle.result.outcome, swarm["solo"].turns) == ("promptRequired", [])

    swarm.send("solo", "go")
    assert wire.call("_session/steering", **params).result.outcome == "injected"
    assert swarm["solo"].texts == ["go", "end"]


@pytest.mark.parametrize(
    ("method", "params", "code", "reason"),
    [
        ("_acpmux/info", {}, -32602, "params.invalid"),
        ("_acpmux/info", {"sessionId": 7}, -32602, "params.invalid"),
        ("session/prompt", {"sessionId": "lead", "prompt": "hi"}, -32602, "params.invalid"),
        ("_acpmux/queue_edit", {"sessionId": "lead", "promptId": "p", "op": "x"}, -32602, "params.invalid"),
        ("_acpmux/info", {"sessionId": "laed"}, -32002, "session.not_found"),
        ("session/new", {"cwd": "/project", "_meta": {"acpmux": {"name": "lead"}}}, -32010, "name.taken"),
        ("_acpmux/nothing", {}, -32601, "method.unknown"),
    ],
)
def test_an_error_has_a_code_and_names_its_cause(swarm, wire, method, params, code, reason):
    swarm.new("lead")
    error = wire.call(method, **params).error

    assert (error.code, error.data.reason) == (code, reason)
    assert code != -32002 or "lead" in error.message


def test_a_summary_follows_its_session(swarm, wire):
    tree(swarm, {"a": "echo hi"})
    swarm.advance(5)
    swarm.send("lead/a", "hang")
    swarm.send("lead/a", "later", from_agent="ci", steer=False, prompt_id="p")
    root, child = result(wire, "sessions").sessions

    assert set(root) >= SUMMARY and (root.parent, root.turn) == (None, None)
    assert {key: child[key] for key in SUMMARY - {"sessionId", "usage"}} == {
        "name": "lead/a",
        "parent": "lead",
        "harness": "scripted",
        "cwd": "/project",
        "status": "running",
        "paused": None,
        "queued": 1,
        "turnCount": 2,
        "lastSeq": swarm["lead/a"].events()[-1].seq,
        "lastOutcome": "completed",
        "lastOutputAt": swarm.now,
        "retryAt": None,
        "branch": None,
        "host": None,
        "turn": {"turnId": swarm["lead/a"].turns[1].id, "startedAt": swarm.now},
    }
    info = result(wire, "info", sessionId=child.session_id)
    assert info == result(wire, "info", sessionId="lead/a") and info.items() >= child.items()
    assert [(mail.prompt_id, mail.from_agent) for mail in info.queue] == [("p", "ci")]


def test_the_log_tells_a_turns_story(swarm):
    swarm.new("solo", "ask")
    swarm.send("solo", "next", prompt_id="p")
    swarm.allow("solo")

    events = swarm["solo"].events()
    assert [event.seq for event in events] == list(range(1, len(events) + 1))
    assert all(set(event) == {"sessionId", "seq", "at", "kind", "msg"} for event in events)
    story = ["turn_started", "user_message", "permission_request", "queued", "permission_decision"]
    story += ["turn_result", "turn_started", "user_message", "turn_result"]
    assert [event.kind for event in events if event.kind in story][-len(story) :] == story
    turn = swarm["solo"].turns[1]
    assert swarm["solo"].events("user_message")[1].msg == {"promptId": "p", "turnId": turn.id, "text": "next"}
    assert (
        turn.result.items() >= {"turnId": turn.id, "outcome": "completed", "stopReason": "end_turn"}.items()
    )


def test_events_come_in_pages_and_by_kind(swarm, wire):
    swarm.new("solo", "echo one")
    swarm.send("solo", "echo two")
    everything = swarm["solo"].events()

    page = result(wire, "events", sessionId="solo", afterSeq=2, limit=3)
    assert page == {"events": everything[2:5], "hasMore": True, "lastSeq": len(everything)}
    page = result(wire, "events", sessionId="solo", kinds=["turn_result"], limit=2)
    assert ([event.kind for event in page.events], page.has_more) == (["turn_result"] * 2, False)


def test_attach_gives_each_event_past_the_cursor_once(swarm, wire):
    swarm.new("solo", "echo one")
    result(wire, "attach", sessionId="solo", afterSeq=2)
    swarm.send("solo", "echo two")

    assert wire.received("_acpmux/event") == swarm["solo"].events()[2:]


def test_watch_gives_summaries_as_they_change(swarm, wire):
    assert result(wire, "watch") == {"sessions": []}
    session_id = swarm.new("solo", "ask\nwork 5").session_id
    swarm.allow("solo")
    swarm.advance(5)
    swarm.remove("solo")

    told = [status for status, _ in groupby(each.status for each in wire.received("_acpmux/session_changed"))]
    assert told[-3:] == ["needs_person", "running", "idle"]
    assert wire.received("_acpmux/session_removed") == [{"sessionId": session_id}]


def test_wait_blocks_until_the_tree_is_quiet_and_a_timeout_stops_nothing(swarm):
    swarm.new("lead", "spawn a work 60")

    assert (swarm.wait("lead").state, swarm.minutes) == ("done", 0)
    assert swarm.wait("lead", tree=True, timeout=30).state == "timeout"
    outcome = swarm.wait("lead", tree=True)
    assert (outcome.state, outcome.text, swarm.minutes) == ("done", "Report from lead/a: worked 60 s", 1)


def test_settings_and_queue_methods_answer_in_their_documented_shapes(swarm, wire):
    tree(swarm, {"a": "ask", "b": "hang"}, capacity=1)
    root = {"sessionId": swarm.info("lead").session_id}
    swarm.send("lead/a", "one", prompt_id="one")
    swarm.send("lead/a", "two", prompt_id="two")

    assert result(wire, "set_capacity", **root) == root | {"capacity": 1, "active": 1, "waiting": 1}
    assert result(wire, "set_coordinator", **root) == root | {
        "coordinator": False,
        "effectiveTurnCapMs": None,
    }
    assert result(wire, "set_turn_cap", **root, turnCapMs=0) == root | {
        "turnCapMs": 0,
        "effectiveTurnCapMs": None,
    }
    assert result(wire, "queue_edit", sessionId="lead/a", promptId="one", op="send_now") == {"ok": True}
    assert result(wire, "queue_remove", sessionId="lead/a", promptId="two") == {"removed": True}
    assert set(result(wire, "pending").pending[0]) >= {
        "sessionId",
        "name",
        "permissionId",
        "toolCall",
        "options",
    }


def test_list_agents_gives_the_callers_tree_with_its_capacity(swarm):
    swarm.new("other", "hang")
    tree(swarm, {"a": "sleep 1\nlist", "b": "hang"}, capacity=1)
    swarm.advance(1)

    listing = swarm["lead/a"].calls[0].result
    assert {agent["name"]: agent["status"] for agent in listing["agents"]} == {
        "lead": "idle",
        "lead/a": "running",
        "lead/b": "waits_for_slot",
    }
    assert (listing["capacity"], listing["active"]) == (1, 1)
