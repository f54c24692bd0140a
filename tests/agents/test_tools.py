"""What each agent's model is shown, and how mail reaches it."""

import json
import re

import psutil
import pytest

from acpmux_actors import Refusal
from acpmux_actors.daemon.schema import TOOLS
from tests.agents.dialects import OUTPUT_TOKENS, REPLY_TOKENS
from tests.agents.model import Hold, HttpError
from tests.agents.steps import our_tools, shell, tool
from tests.agents.watching import finish, messages, outcomes
from tests.rig.processes import kill
from tests.rig.waiting import until

OWN_SUBAGENT_TOOLS = {
    "claude": {"Agent", "SendMessage", "ListAgents", "Workflow", "CronCreate", "ScheduleWakeup"},
    "codex": {"spawn_agent", "send_message", "wait_agent", "followup_task", "interrupt_agent", "list_agents"},
    "opencode": {"task"},
    "gemini": {"invoke_agent"},
}
PLAN_MODE_TOOLS = {"EnterPlanMode", "enter_plan_mode", "plan_enter"}
STEERS = {"claude": True, "codex": True, "opencode": False, "gemini": False}


@pytest.mark.parametrize("policy", ["ask", "deny-all"])
def test_the_first_turn_has_our_tools_unasked_and_no_subagents(client, model, harness, policy):
    script = model.script(tool("OfferSession", title="More", prompt="Do more"))
    client.new("a", script, harness=harness, policy=policy)
    assert finish(client, "a") == "done"

    first = script.requests[0]
    assert set(our_tools(first)) == set(TOOLS)
    assert not set(first.tools) & (OWN_SUBAGENT_TOOLS[harness] | PLAN_MODE_TOOLS)
    assert "You are a, in a tree of agents" in json.dumps(first.body)
    assert [offer.title for offer in client.offers()] == ["More"]
    assert messages(client, "a", "permission_request") == []
    assert client.info("a").tools_connected


def test_mail_reaches_the_running_turn(client, model, harness):
    script = model.script(hold := Hold(tool("WaitAgent")))
    client.new("a", script, harness=harness)
    hold.reach()
    assert client.info("a").steers == STEERS[harness]
    client.send("a", "the build is red", from_agent="ci")
    hold.release()
    assert finish(client, "a") == "done"

    assert script.heard.count("the build is red") == 1
    assert "(not the person)" in script.heard
    assert [mail.get("steer", False) for mail in messages(client, "a", "user_message")] == [False, True]
    assert outcomes(client, "a") == ["completed"]


def test_mail_ends_a_wait(client, model, harness):
    client.new("a", harness=harness)
    client.new("busy", model.script(hold := Hold()), parent="a", harness="codex")
    hold.reach()
    client.send("a", script := model.script(tool("WaitAgent", timeout_ms=600_000)))
    until(lambda: client.info("a").status == "waiting")
    client.send("a", "the build is red", from_agent="ci")

    assert until(lambda: outcomes(client, "a")) == ["completed"]
    assert script.heard.count("the build is red") == 1
    assert re.search(r"reason\W+mail", script.heard)


def test_gemini_that_waits_again_and_again_has_not_failed_and_is_woken(client, model):
    client.new("a", harness="gemini")
    client.new("kid", model.script(hold := Hold("kid is done")), parent="a", harness="codex")
    hold.reach()
    waiting = model.script(*[tool("WaitAgent")] * 9)
    client.send("a", waiting)
    for number in range(4):
        until(lambda n=number: len(waiting.requests) > n)
        client.send("a", f"news {number}", from_agent="ci")
    assert until(lambda: messages(client, "a", "turn_result"))[0].stop_reason == "end_turn"

    client.send("a", woken := model.script(), from_agent="ci", wake=False)
    hold.release()
    finish(client, "a")
    assert "kid is done" in woken.heard


@pytest.mark.parametrize("config", [{"loopGuard": 4}])
def test_only_work_other_than_our_tools_and_command_resets_the_loop_guard(client, model, harness):
    two_messages = [
        shell("acpmux send a --no-wake 'by command'"),
        tool("SendMessage", message="by tool", target="a", wake=False),
    ]
    script = model.script(
        *two_messages, shell("true"), *two_messages, hold := Hold(tool("ListAgents")), *two_messages
    )
    client.new("a", script, harness=harness, policy="approve-all")
    hold.reach()
    info = client.info("a")
    assert [(mail.from_agent, mail.text) for mail in info.queue] == [
        ("a", "by command"),
        ("a", "by tool"),
    ] * 2
    assert not info.paused

    hold.release()
    until(lambda: outcomes(client, "a"))
    assert "loop guard" in str(client.info("a").paused)


@pytest.mark.parametrize("harness", ["claude", "codex", "gemini"])
def test_each_turn_counts_only_its_own_tokens(client, model, harness):
    client.new("a", harness=harness, max_tokens=1000)
    client.ask("a", model.script(tool("ListAgents"), tool("ListAgents")))
    client.ask("a", model.script())
    kill(psutil.Process(client.info("a").pid))
    until(lambda: client.info("a").pid is None)
    client.ask("a", model.script(tool("ListAgents")))
    assert [result.tokens / REPLY_TOKENS for result in messages(client, "a", "turn_result")] == [3, 1, 2]
    assert client.info("a").usage.tokens == 6 * REPLY_TOKENS


@pytest.mark.parametrize("harness", ["claude", "codex", "gemini"])
def test_a_failed_or_cancelled_turn_counts_its_tokens(client, model, harness):
    read = []

    def count_tokens(request):
        """A real context grows with each call."""
        if not request.is_aside:
            read.append(1000 + 100 * len(read))
        return read[-1] if read else 0

    model.count_tokens = count_tokens
    client.new("a", harness=harness)
    calls = [tool("ListAgents"), tool("ListTasks")]
    with pytest.raises(Refusal, match="malformed"):
        client.ask("a", model.script(*calls, HttpError(400, {"message": "It is malformed"})))
    client.send("a", model.script(*calls, hold := Hold()))
    hold.reach()
    client.cancel("a")
    until(lambda: outcomes(client, "a") == ["errored", "interrupted"])
    counts = [result.tokens for result in messages(client, "a", "turn_result")]
    assert counts == [sum(read[:2]) + 2 * OUTPUT_TOKENS, sum(read[2:]) + 2 * OUTPUT_TOKENS]
    assert client.info("a").usage.tokens == sum(counts)


@pytest.mark.parametrize(("harness", "leaving"), [("claude", "ExitPlanMode"), ("gemini", "exit_plan_mode")])
def test_the_person_can_still_choose_plan_mode(client, model, harness, leaving):
    client.new("a", harness=harness)
    client.call("session/set_mode", sessionId="a", modeId="plan")
    client.ask("a", script := model.script())
    assert leaving in script.requests[0].tools
    assert re.search(r"Plan mode is active|Active Approval Mode: Plan", json.dumps(script.requests[0].body))


def test_opencode_takes_no_token_budget_since_it_reports_too_few(client, model):
    client.new("a", model.script(tool("ListAgents")), harness="opencode")
    finish(client, "a")
    assert client.info("a").usage.tokens is None
    with pytest.raises(Refusal, match="token"):
        client.set_budget("a", tokens=1000)
