"""What a tree costs, and the budget for that."""

import pytest
from genai_prices import Usage, calc_price

from acpmux_actors.view import spending
from tests.rules.support import refused, tree
from tests.rules.work import adding, done, landed, landing_tree

MODEL = "gpt-5"


def price(read, cached=0):
    return pytest.approx(
        float(calc_price(Usage(input_tokens=read, cache_read_tokens=cached), MODEL).total_price)
    )


def usage(swarm, name):
    swarm.wait(name)
    return swarm[name].summary.usage


def outcomes(swarm, name):
    return [turn.result.outcome for turn in swarm[name].turns]


def test_cost_is_counted_once_through_a_failure_a_kill_a_restart_and_a_fork(swarm):
    swarm.new("solo", "cost 1\ncost 0.5")
    assert usage(swarm, "solo").cost == 1.5
    swarm.send("solo", "cost 0.25\nfail")
    assert usage(swarm, "solo").cost == 1.75
    swarm.send("solo", "echo so far\ncost 2\nexit")
    swarm.crash_daemon()
    swarm.send("solo", "cost 0.25")
    assert usage(swarm, "solo").cost == 4
    fork = swarm.fork("solo").name
    swarm.send(fork, "cost 3")
    assert (usage(swarm, fork).cost, usage(swarm, fork).cost_is_estimate) == (3, False)
    assert [swarm[name].summary.tree.spent.cost for name in ("solo", fork)] == [4, 3]


@pytest.mark.virtual
def test_a_fork_of_a_running_session_does_not_pay_for_its_unreported_work(swarm):
    swarm.new("solo", "cost 1")
    swarm.send("solo", "work 60")
    fork = swarm.fork("solo").name
    swarm.send(fork, "cost 2")
    swarm.send(fork, "cost 3")
    assert spending.cost(usage(swarm, fork)) == "$3.00+"


def test_unknown_is_not_zero_and_a_total_says_what_it_lacks(swarm):
    tree(swarm, {"paid": "cost 2", "silent": "echo hi"})
    total = swarm.wait("lead", tree=True).usage
    assert (usage(swarm, "lead/silent").cost, spending.cost(usage(swarm, "lead/silent"))) == (None, "unknown")
    assert spending.cost_in_words(total) == "$2.00 and some unknown cost"
    assert spending.cost(swarm["lead"].summary.tree.spent) == "$2.00+"


def test_tokens_alone_give_an_estimate_which_a_later_report_replaces(swarm):
    swarm.new("solo", f"context 50000 {MODEL}")
    spent = swarm.wait("solo").usage
    assert (spent.cost, spent.cost_is_estimate, spent.cost_is_partial) == (price(50_000), True, False)
    assert (spent.token_kinds.input, spent.context_used, spent.context_size) == (50_000, 50_000, 200_000)
    swarm.send("solo", "cost 1")
    assert spending.cost(usage(swarm, "solo")) == spending.cost(swarm["solo"].summary.tree.spent) == "$1.00"


@pytest.mark.virtual
def test_prices_are_looked_up_once_and_only_for_a_turn_that_needs_them(swarm, monkeypatch):
    from acpmux_actors.host.jobs import prices

    asked, look_up = [], prices.look_up
    monkeypatch.setattr(prices, "look_up", lambda model: asked.append(model) or look_up(model))
    swarm.new("solo", f"context 900 {MODEL}\ncost 1")
    assert (usage(swarm, "solo").cost, asked) == (1, [])
    swarm.world.job_ms = 3_000
    tree(swarm, dict.fromkeys("abc", f"context 1000 {MODEL}"))
    swarm.crash_daemon()
    assert (swarm.wait("lead", tree=True).usage.cost, asked) == (price(3_000), [MODEL])


@pytest.mark.parametrize("cost", [{"amount": 5, "currency": "EUR"}, {"amount": -1, "currency": "USD"}, "5"])
def test_a_report_that_is_no_sum_of_dollars_is_ignored(swarm, cost):
    async def odd(turn):
        turn.update("usage_update", used=0, size=0, cost=cost)

    swarm.script({"solo": odd})
    swarm.new("solo", "go")
    assert usage(swarm, "solo").cost is None


@pytest.mark.virtual
def test_a_report_past_the_budget_stops_the_running_turns_and_resume_takes_them_up(swarm):
    tree(swarm, {"a": "work 60\ncost 3\nwork 60\ncost 3\nwork 600\ncost 9", "b": "work 3600"}, max_cost=5)
    waited = swarm.wait("lead", tree=True)
    assert (waited.reason, swarm.minutes) == ("the tree has spent $6.00, and its budget is $5.00", 2)
    assert outcomes(swarm, "lead/a") == outcomes(swarm, "lead/b") == ["interrupted"]

    swarm.send("lead", "cost 1\nwork 60\ncost 1")
    assert (usage(swarm, "lead").cost, outcomes(swarm, "lead")) == (2, ["completed"])

    swarm.resume("lead")
    assert swarm.wait("lead", tree=True).state == "done"
    assert all("used up its budget" in swarm[name].texts[-1] for name in ("lead/a", "lead/b"))
    settings = swarm["lead"].summary.tree
    assert (settings.spent.cost, settings.total_cost) == (0, 8)


@pytest.mark.virtual
def test_context_sizes_alone_stop_a_turn_at_the_budget(swarm):
    calls = "".join(f"context {100_000 + n} {MODEL}\nwork 60\n" for n in range(100))
    swarm.new("solo", calls, max_cost=0.5)
    assert swarm.wait("solo").reason.startswith("the tree has spent about $0.5")
    assert 10 < swarm.minutes < 100


@pytest.mark.virtual
def test_a_turn_whose_last_report_passes_the_budget_still_lands(swarm):
    async def worker(turn):
        turn.files["done"] = "yes"
        await turn.finish()
        turn.spend(6)

    swarm.script({"lead": adding({"a": "go"}), "lead/a": worker})
    landing_tree(swarm, "plan", max_cost=5)
    assert swarm.wait("lead", tree=True).state == "paused"
    swarm.resume("lead")
    assert (done(swarm).state, len(landed(swarm)), outcomes(swarm, "lead/a")) == ("done", 1, ["completed"])


@pytest.mark.virtual
def test_a_cost_budget_refuses_or_pauses_for_what_it_cannot_count(swarm):
    swarm.world.programs.add("my-agent")
    swarm.configure(harnesses={"mine": {"argv": ["my-agent"]}})
    with refused("budget.unsupported"):
        swarm.new("other", harness="mine", max_cost=5)
    swarm.new("other", harness="mine")
    with refused("budget.unsupported"):
        swarm.set_budget("other", cost=5)
    swarm.ask("other", "cost 1")
    assert swarm.set_budget("other", cost=5).cost == 5

    swarm.new("solo", "context 900 unheard-of\ncost 0", max_cost=5)
    assert "cannot count solo: no price is known for unheard-of" in swarm.wait("solo").reason


def test_a_coordinator_is_told_its_budget_and_a_fork_gets_it(swarm):
    swarm.new("lead", "echo hi", coordinator=True, max_cost=12.5)
    swarm.wait("lead")
    assert "budget is $12.50" in swarm.events("lead", kinds=["user_message"])[1].msg.text
    assert swarm.set_budget(swarm.fork("lead").name).cost == 12.5
