"""A tree as one thread."""

import pytest
from markdown_it import MarkdownIt

from tests.rig.acp import IMAGE, RESOURCE, chosen
from tests.rig.peer import text


def test_a_prompt_stays_open_until_the_tree_is_quiet_and_children_are_tool_calls(stage, editor, thread, lead):
    prompt = editor.prompt(thread, "Port it", IMAGE, RESOURCE)
    assert lead.turn() == [text("Port it"), IMAGE, RESOURCE]
    child = stage.child("lead/a", "Port the\nparser")
    lead.end("Delegated.")
    child.update("tool_call", toolCallId="t1", title="Read parser.py")
    child.say("Reading")
    editor.until(lambda: "Reading" in editor.tool_calls.get("lead/a: Port the parser", {}).get("text", ""))
    (call,) = editor.tool_calls.values()
    assert (call["status"], "Read parser.py" in call["text"]) == ("in_progress", True)
    assert editor.is_open(prompt)

    child.update("tool_call", toolCallId="t2", title="Edit parser.py")
    child.end("Ported.")
    lead.answer("All done.")
    assert editor.stop_reason(prompt) == "end_turn"
    (call,) = editor.tool_calls.values()
    assert (call["status"], call["text"]) == ("completed", "Ported.")
    assert editor.said == "Delegated.\n\nAll done."
    assert editor.updates("user_message_chunk") == []


def test_the_next_prompt_ends_the_open_one_and_stops_nothing(stage, editor, thread, lead):
    first = editor.prompt(thread, "one")
    lead.turn()
    child = stage.child("lead/a", "work")
    lead.end()
    second = editor.prompt(thread, "two")
    assert editor.stop_reason(first) == "end_turn"
    assert lead.answer("Still at it.") == [text("two")]
    stage.client.wait("lead")
    child.end("Done.")
    lead.turn()
    lead.end(stop_reason="max_tokens")
    assert editor.stop_reason(second) == "max_tokens"
    assert child.got("session/cancel") == []


def test_cancel_covers_the_tree_and_takes_back_a_prompt_that_has_not_begun(stage, editor, thread, lead):
    editor.prompt(thread, "one")
    lead.turn()
    below = [stage.child("lead/a", "x"), stage.child("lead/a/b", "y")]
    waiting = editor.prompt(thread, "never mind")
    editor.notify("session/cancel", sessionId=thread)
    assert editor.stop_reason(waiting) == "cancelled"
    assert [len(agent.got("session/cancel")) for agent in (lead, *below)] == [1, 1, 1]
    assert [call["status"] for call in editor.tool_calls.values()] == ["failed", "failed"]
    assert editor.said == ""

    editor.prompt(thread, "go on")
    assert lead.turn()[0] == text("go on")


def test_a_cancel_that_comes_too_late_pauses_nothing(client, editor, thread, lead):
    prompt = editor.prompt(thread, "one")
    lead.answer("done")
    editor.result(prompt)
    editor.notify("session/cancel", sessionId=thread)
    editor.call("session/list")
    assert client.info(thread).paused is None


def test_steering_goes_into_the_turn_and_the_open_prompt_covers_it(stage, editor, thread, lead):
    assert editor.steer(thread, "early", idleBehavior="promptRequired") == "promptRequired"
    prompt = editor.prompt(thread, "go")
    assert lead.turn() == [text("go")]
    child = stage.child("lead/a", "work")
    assert editor.steer(thread, "left", idleBehavior="promptRequired") == "injected"
    assert lead.expect("_session/steering")["params"]["prompt"] == [text("left")]
    lead.end()
    stage.client.wait("lead")
    assert editor.steer(thread, "right", idleBehavior="promptRequired") == "injected"
    assert lead.answer("Turned.") == [text("right")]
    stage.client.wait("lead")
    child.end()
    lead.answer("Done.")
    assert (editor.stop_reason(prompt), editor.said) == ("end_turn", "Turned.\n\nDone.")
    assert editor.updates("user_message_chunk") == []


def test_permission_requests_of_any_depth_come_under_the_askers_name(stage, editor, thread, lead):
    stage.client.set_policy(thread, "approve-reads")
    editor.prompt(thread, "go")
    lead.turn()
    stage.child("lead/a", "x")
    deep = stage.child("lead/a/b", "y")
    assert deep.result(deep.ask("cat notes", kind="read")) == chosen("yes")
    for agent, title, option in (deep, "lead/a/b: make deploy", "yes"), (lead, "make deploy", "no"):
        asking = agent.ask("make deploy")
        request = editor.expect("session/request_permission")
        shown = request["params"]["toolCall"]
        assert (shown["title"], shown["rawInput"]) == (title, {"command": "make deploy"})
        assert request["params"]["sessionId"] == thread
        editor.reply(request, chosen(option))
        assert agent.result(asking) == chosen(option)
    assert editor.tool_calls["lead/a/b: make deploy"]["status"] == "completed"


def test_a_request_that_the_editor_cannot_answer_waits_and_is_withdrawn_once_answered(stage, editor, lead):
    child = stage.child("lead/a", "x")
    asking = [child.ask("first"), child.ask("second")]
    requests = [editor.expect("session/request_permission") for _ in asking]
    editor.send(id=requests[0]["id"], error={"code": -32601, "message": "no"})
    editor.until(lambda: "acpmux pending" in editor.said)
    for number in asking:
        stage.client.deny("lead/a")
        assert child.result(number) == chosen("no")
    assert editor.expect("$/cancel_request")["params"] == {"requestId": requests[1]["id"]}


@pytest.mark.parametrize("last_words", ["Oh.", "```\ncut short in a fence"])
def test_an_error_is_shown_as_text_and_fails_the_prompt(stage, editor, thread, lead, last_words):
    prompt = editor.prompt(thread, "go")
    lead.turn()
    stage.child("lead/a", "x").fail("the child ``` broke")
    lead.expect("_session/steering")
    lead.update("tool_call", toolCallId="t", title="Look", status="completed")
    lead.say(last_words)
    lead.fail("bad ![x](y) request")
    assert "request" in editor.response(prompt)["error"]["message"]
    assert "turn errored: bad ![x](y) request" in MarkdownIt().render(editor.said)
    call = editor.tool_calls["lead/a: x"]
    assert call["status"] == "failed"
    assert "````\nturn errored: the child ``` broke" in call["text"]


def test_a_paused_tree_says_why_once_and_the_next_prompt_gets_its_turn(stage, editor, thread, lead):
    stage.client.set_budget(thread, turns=2)
    prompt = editor.prompt(thread, "go")
    lead.turn()
    child = stage.child("lead/a", "x")
    lead.end()
    stage.client.wait("lead")
    child.end("done")
    assert editor.stop_reason(prompt) == "end_turn"
    assert editor.said.count("paused") == 1
    assert stage.client.info(thread).paused in editor.said
    assert "`acpmux session resume lead`, which renews" in editor.said
    editor.prompt(thread, "more")
    assert lead.turn()[0] == text("more")


def test_removing_the_root_elsewhere_ends_the_open_prompt_and_refuses_the_next(stage, editor, thread, lead):
    prompt = editor.prompt(thread, "go")
    lead.turn()
    stage.client.remove(thread)
    response = editor.response(prompt)
    assert response.get("result") == {"stopReason": "cancelled"} or response["error"]["code"] == -32002
    assert editor.refusal("session/prompt", sessionId=thread, prompt=[text("hello?")])["code"] == -32002
