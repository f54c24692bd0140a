"""Cost, against what the scripted model was really asked for."""

import json

import psutil
import pytest
from genai_prices import Usage, calc_price

from acpmux_actors import Refusal
from tests.agents import user as files
from tests.agents.dialects import OUTPUT_TOKENS
from tests.agents.model import Hold, HttpError
from tests.agents.steps import tool
from tests.agents.watching import finish, outcomes
from tests.rig.processes import kill, kill_daemon
from tests.rig.waiting import until

CACHED = 400
CALL = tool("ListAgents")


@pytest.fixture
def bill(user, model, harness):
    """The price of each reply that the model has given in a conversation."""
    settings, prices = json.loads(user.files[files.OPENCODE]), []
    as_gpt_5 = {"input": 1.25, "output": 10, "cache_read": 0.125}
    settings["provider"]["scripted"]["models"]["first"] |= {
        "cost": as_gpt_5,
        "limit": {"context": 200_000, "output": 8_000},
    }
    user.write(files.OPENCODE, json.dumps(settings))

    def count_tokens(request):
        if request.is_aside:  # such as for a title. Only Claude's cost includes those.
            return CACHED
        read = 20_000 + 1_000 * len(prices)
        used = Usage(input_tokens=read, cache_read_tokens=CACHED, output_tokens=OUTPUT_TOKENS)
        prices.append(
            float(calc_price(used, "gpt-5" if harness == "opencode" else request.model).total_price)
        )
        return read

    model.count_tokens, model.cached_tokens = count_tokens, CACHED
    return prices


def cost(client, name="a"):
    return client.wait(name).usage.cost


def kill_agent(client):
    agent = psutil.Process(client.info("a").pid)
    kill(agent, *agent.children(recursive=True))


@pytest.mark.parametrize("config", [{"autoResumeDelaysMs": [0, 0, 0]}])
def test_cost_is_right_through_a_kill_a_restart_a_fork_and_a_failure(bill, client, model, harness):
    def check(name="a", since=0):
        assert cost(client, name) == pytest.approx(sum(bill[since:]), rel=0.01)

    client.new("a", harness=harness)
    client.ask("a", model.script())
    check()
    spent = client.info("a").usage
    assert (spent.cost_is_estimate, spent.cost_is_partial) == (harness in ("codex", "gemini"), False)
    assert 20_000 <= spent.context_used < spent.context_size
    if harness != "opencode":
        assert (spent.token_kinds.input, spent.token_kinds.cache_read) == (20_000 - CACHED, CACHED)

    kill_agent(client)
    until(lambda: not client.info("a").pid)
    client.ask("a", model.script(CALL, CALL))  # which costs more than the kill can have lost
    check()

    client.send("a", model.script(CALL, hold := Hold()))
    hold.reach()
    kill_daemon(client)
    hold.release()
    finish(client, "a")
    check()

    before, own = len(bill), cost(client)
    client.ask(fork := client.fork("a").name, model.script())
    check(fork, before)

    with pytest.raises(Refusal, match="malformed"):
        client.ask("a", model.script(CALL, HttpError(400, {"message": "It is malformed"})))
    if harness == "gemini":  # it gives only the context's size, which is taken to have been cached
        assert 0 < cost(client) - own < bill[-1]
    else:
        assert cost(client) - own == pytest.approx(bill[-1], rel=0.02)


@pytest.mark.parametrize("config", [{"maxIdleAgents": 0}])
def test_cost_is_right_through_a_restore(bill, client, model, harness):
    client.new("a", harness=harness)
    for _ in range(2):
        client.ask("a", model.script())
        until(lambda: not client.info("a").pid)
    assert cost(client) == pytest.approx(sum(bill), rel=0.01)


@pytest.mark.parametrize("config", [{"autoResumeDelaysMs": [0]}])
def test_a_turn_that_is_killed_still_counts(bill, client, model, harness):
    client.new("a", model.script(CALL, hold := Hold()), harness=harness)
    hold.reach()
    until(lambda: client.info("a").usage.context_used or harness == "opencode")
    model.words["cut short"] = model.script()
    kill_agent(client)
    until(lambda: outcomes(client, "a") == ["errored", "completed"])
    assert cost(client) == pytest.approx(sum(bill), rel=0.02)
    assert client.info("a").usage.cost_is_estimate == (harness != "opencode")


@pytest.mark.parametrize("config", [{"autoResumeDelaysMs": [0]}])
@pytest.mark.parametrize("harness", ["claude"])
def test_claude_may_still_save_its_cost_when_only_its_adapter_is_killed(bill, client, model, harness):
    client.new("a", harness=harness)
    client.ask("a", model.script())
    client.send("a", model.script(CALL, hold := Hold()))
    hold.reach()
    model.words["cut short"] = model.script()
    kill(psutil.Process(client.info("a").pid))
    until(lambda: outcomes(client, "a") == ["completed", "errored", "completed"])
    assert sum(bill) - bill[1] < cost(client) < sum(bill) * 1.02  # the killed call may be a low estimate


@pytest.mark.parametrize("harness", ["claude"])
def test_a_task_keeps_its_cost_when_another_harness_takes_it_over(bill, client, model, harness):
    client.new("a", harness=harness)
    brief = model.script(tool("Finish", summary="I cannot", blocked=True))
    client.add_tasks("a", [{"name": "b", "brief": brief}])
    client.wait("a", tree=True)
    client.retry_task("a/b", model.script(tool("Finish", summary="Done")), harness="gemini")
    spent = client.wait("a", tree=True).usage
    assert (spent.cost, spent.cost_is_estimate) == (pytest.approx(sum(bill), rel=0.01), True)
    assert len(bill) == 4


@pytest.mark.parametrize("harness", ["claude", "codex", "gemini"])  # OpenCode says nothing until the end
def test_a_budget_stops_a_turn_that_is_running(bill, client, model, harness):
    client.new("a", model.script(CALL, Hold()), harness=harness, max_cost=0.01)
    waited = client.wait("a")
    assert (waited.state, outcomes(client, "a")) == ("paused", ["interrupted"])
    assert waited.usage.cost == pytest.approx(sum(bill), rel=0.03)


def test_opencode_on_a_model_with_no_price_is_unknown_and_pauses_a_budget(client, model, user):
    client.new("a", model.script(), harness="opencode", max_cost=5)
    waited = client.wait("a")
    assert (waited.usage.cost, "cannot count a" in waited.reason) == (None, True)


def test_a_budget_refuses_a_model_with_no_price(user, request):
    user.write(files.CODEX, 'model = "unheard-of"\n' + user.files[files.CODEX])
    with pytest.raises(Refusal, match="no price is known for unheard-of"):
        request.getfixturevalue("client").new("a", harness="codex", max_cost=5)
