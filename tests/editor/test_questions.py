"""An agent's questions, in editors with and without forms."""

import pytest

from tests.rig.acp import chosen

COLOUR = {"type": "string", "oneOf": [{"const": "r", "title": "Red"}, {"const": "b", "title": "Blue"}]}


@pytest.fixture
def asking(editor, thread, lead):
    """Makes the root ask, and returns the editor's prompt and the agent's request."""

    def ask():
        prompt = editor.prompt(thread, "go")
        lead.turn()
        schema = {"type": "object", "properties": {"c": COLOUR, "c_custom": {"type": "string"}}}
        form = {"mode": "form", "message": "Which ```colour?", "requestedSchema": schema}
        return prompt, lead.request("elicitation/create", sessionId="talk", **form)

    return ask


@pytest.mark.parametrize(
    ("given", "taken"),
    [
        ({"action": "accept", "content": {"choice": "2"}}, {"action": "accept", "content": {"c": "b"}}),
        (
            {"action": "accept", "content": {"choice": "2", "words": "dark"}},
            {"action": "accept", "content": {"c_custom": "Blue, dark"}},
        ),
        ({"action": "decline"}, {"action": "decline"}),
    ],
)
def test_an_editor_with_forms_gets_one_that_outlasts_a_restart(stage, editor, lead, asking, given, taken):
    editor.call("initialize", protocolVersion=1, clientCapabilities={"elicitation": {"form": {}}})
    prompt, request = asking()
    form = editor.expect("elicitation/create")
    assert form["params"]["message"] == "lead asks: Which ```colour?"
    stage.stop_daemon(keep_agents=True)
    stage.client.status()
    editor.reply(form, given)
    assert lead.result(request) == taken
    lead.end("Done.")
    assert editor.stop_reason(prompt) == "end_turn"


def test_any_editor_can_type_an_answer(editor, thread, lead, asking):
    prompt, request = asking()
    asked = editor.expect("session/request_permission")
    assert editor.tool_calls["lead asks you"]["text"].startswith("````\n")
    editor.reply(asked, chosen(asked["params"]["options"][2]["optionId"]))
    assert editor.stop_reason(prompt) == "end_turn"
    prompt = editor.prompt(thread, "teal")
    assert lead.result(request)["content"] == {"c_custom": "teal"}
    lead.end("Done.")
    assert editor.stop_reason(prompt) == "end_turn"
    assert editor.said.endswith("Done.")


@pytest.mark.parametrize("how", ["here", "elsewhere", "never"])
def test_the_prompt_stays_open_for_a_question_that_outlasts_the_turn(
    stage, editor, thread, lead, asking, how
):
    prompt, _ = asking()
    asked = editor.expect("session/request_permission")
    lead.end("Waiting.")
    assert stage.client.wait(thread).state == "needs_person"
    if how == "never":
        editor.notify("session/cancel", sessionId=thread)
        editor.reply(asked, {"outcome": {"outcome": "cancelled"}})
        assert editor.stop_reason(prompt) == "cancelled"
        editor.until(lambda: "acpmux answer lead" in editor.said)
        return
    if how == "here":
        editor.reply(asked, chosen("1"))
    else:
        stage.client.answer(thread, "Red")
        editor.expect("$/cancel_request")
    assert "My answer: Red" in str(lead.answer("Done."))
    assert editor.stop_reason(prompt) == "end_turn"
    assert editor.said.endswith("Done.")


def test_a_command_can_be_allowed_for_the_whole_tree(stage, editor, thread, lead, tmp_path):
    stage.client.new("a", "x", parent="lead", cwd=tmp_path)
    child = stage.agent("lead/a")
    child.turn()
    request = child.ask("make test")
    asked = editor.expect("session/request_permission")
    editor.reply(asked, chosen(asked["params"]["options"][-1]["optionId"]))
    assert child.result(request) == chosen("yes")
    assert stage.client.set_rules(thread).allow == ["make test *"]
