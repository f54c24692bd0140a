"""Each agent's questions reach the person, and the answer reaches its model."""

import asyncio
import os
import subprocess
import sys

import pytest

from acpmux_actors.cli.top.dashboard import Top
from acpmux_actors.client.local import LocalEndpoint
from acpmux_actors.client.shutdown import stop_daemon
from tests.agents.model import PATIENCE_SECONDS
from tests.agents.steps import own_question, question_aside, their_tool, tool
from tests.agents.test_permissions import own_server
from tests.agents.watching import finish, outcomes
from tests.rig.acp import AcpClient
from tests.top.conftest import View

__all__ = ["own_server"]

ASKED = "Which database?", "Postgres", "SQLite"


def question_after_a_restart(client):
    assert client.wait("a", until_person=True, timeout=PATIENCE_SECONDS).state == "needs_person"
    stop_daemon(LocalEndpoint(client.home), keep_agents=True)
    client.status()
    (question,) = client.questions()
    assert ASKED[0] in question.text
    assert [each.label for each in question.options[:2]] == [*ASKED[1:]]
    return question


@pytest.mark.parametrize("policy", ["ask", "deny-all"])
def test_ask_person_needs_no_approval_and_the_answer_is_mail(client, model, harness, policy):
    script = model.script(tool("AskPerson", question=ASKED[0], options=ASKED[1:]))
    client.new("a", script, harness=harness, policy=policy)
    assert not question_after_a_restart(client).blocks
    client.answer("a", "2")
    finish(client, "a")
    assert "My answer: SQLite" in script.heard


def answer_in_the_live_view(client, text):
    async def answer():
        async with Top(client.home).run_test(size=(200, 40), notifications=True) as pilot:
            view = View(pilot)
            await view.sees("needs you", "a asks")
            view.press("a")
            await view.sees("2. SQLite")
            view.press(*text, "enter")
            await view.sees("Answered")

    asyncio.run(answer())


def answer_in_an_editor(client, text):
    argv, pipe = [sys.executable, "-m", "acpmux_actors", "acp"], subprocess.PIPE
    env = os.environ | {"ACPMUX_HOME": str(client.home.path)}
    with subprocess.Popen(argv, stdin=pipe, stdout=pipe, env=env, text=True) as process:
        editor = AcpClient(process.stdout, process.stdin)
        editor.call("initialize", protocolVersion=1, clientCapabilities={"elicitation": {"form": {}}})
        editor.open("load", "a")
        editor.reply(editor.expect("elicitation/create"), {"action": "accept", "content": {"choice": text}})
        editor.until(lambda: editor.tool_calls["a asks you"]["status"] == "completed")
        process.stdin.close()


@pytest.mark.parametrize("harness", ["claude", "codex"])
def test_its_own_question_tool_gets_the_answer_in_the_same_turn(client, model, harness):
    client.new("a", harness=harness, policy="approve-all")
    if harness == "codex":
        client.call("session/set_config_option", sessionId="a", configId="collaboration_mode", value="plan")
    for answer, text, heard in (
        (answer_in_an_editor, "2", "SQLite"),
        (answer_in_the_live_view, "DuckDB", "DuckDB"),
    ):
        client.send("a", script := model.script(own_question(*ASKED)))
        assert question_after_a_restart(client).blocks
        answer(client, text)
        finish(client, "a")
        assert heard in script.requests[-1].items[-1][1]
    assert outcomes(client, "a") == ["completed"] * 2


@pytest.mark.parametrize("harness", ["claude", "codex"])
def test_no_policy_fills_in_the_form_of_another_server(own_server, client, model, project, harness):
    (project / ".ask").touch()
    client.new("a", model.script(their_tool()), harness=harness, policy="approve-all")
    assert "a question" in client.wait("a", until_person=True, timeout=PATIENCE_SECONDS).reason
    assert "Which colour?" in client.answer("a", "teal").question
    finish(client, "a")
    assert "teal" in (project / "called").read_text()


def test_codex_is_not_told_that_a_question_which_outlasts_its_turn_was_cancelled(client, model):
    client.new("a", model.script(question_aside(*ASKED)), harness="codex")
    client.send("a", script := model.script())
    assert not question_after_a_restart(client).blocks
    client.answer("a", "2")
    finish(client, "a")
    assert "My answer: SQLite" in script.heard
    assert "cancelled the question" not in script.heard
    assert outcomes(client, "a") == ["completed"] * 3
