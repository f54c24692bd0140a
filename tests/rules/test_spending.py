"""A tree spends no more than the person meant it to."""

import pytest

from tests.rules.support import errors, refused, tree


async def bounce(turn):
    await turn.work(1)
    if turn.name == "lead":
        await turn.send("a", "again")


def turns(swarm):
    return swarm.wait("lead", tree=True).usage.turns


def test_a_tree_with_no_budget_pauses_after_so_many_turns_with_no_input(swarm):
    swarm.configure(unattended_turns=20)
    swarm.script({"*": bounce})
    tree(swarm, {"a": "go"})
    assert turns(swarm) == 20
    assert swarm["lead"].summary.pause_cause == "unattended"
    swarm.resume("lead")
    assert turns(swarm) == 40


def test_a_budget_takes_the_place_of_the_unattended_guard(swarm):
    swarm.configure(unattended_turns=5)
    swarm.script({"*": bounce})
    tree(swarm, {"a": "go"}, max_turns=12)
    assert turns(swarm) == 12


@pytest.mark.parametrize("target", ["lead", "lead/a"])
@pytest.mark.parametrize("was_cancelled", [False, True])
def test_a_prompt_past_the_budget_gets_its_own_turn_and_only_resume_renews_it(swarm, target, was_cancelled):
    swarm.script({"*": bounce})
    tree(swarm, {"a": "go"}, max_turns=6)
    assert turns(swarm) == 6
    if was_cancelled:
        swarm.cancel("lead", tree=True)
    assert swarm.send(target, "How far are you?").delivery == "started"
    assert turns(swarm) == 7
    assert swarm["lead"].summary.pause_cause == "budget"
    swarm.resume("lead")
    assert turns(swarm) == 13


def test_a_fork_and_an_accepted_offer_get_their_sources_budget(swarm):
    swarm.new("solo", "offer Idea work", max_turns=7, max_tokens=9000)
    swarm.wait("solo")
    for name in swarm.fork("solo").name, swarm.accept_offer(swarm.offers()[0].offer_id).name:
        budget = swarm.set_budget(name)
        assert (budget.turns, budget.tokens) == (7, 9000)


@pytest.mark.virtual
def test_a_token_budget_and_a_session_that_it_cannot_count_refuse_each_other(swarm):
    swarm.world.programs.add("my-agent")
    swarm.configure(harnesses={"mine": {"argv": ["my-agent"]}})
    swarm.new("lead", 'call Agent {"name": "a", "message": "hi", "harness": "mine"}', max_tokens=1000)
    swarm.wait("lead")
    assert errors(swarm["lead"]) == ["budget.unsupported"]

    swarm.set_budget("lead", tokens=None)
    swarm.new("a", parent="lead", harness="mine")
    with refused("budget.unsupported"):
        swarm.set_budget("lead", tokens=1000)


def test_the_tokens_of_a_failed_turn_count(swarm):
    swarm.new("solo", "tokens 700\nfail", max_tokens=500)
    swarm.wait("solo")
    assert (swarm.set_budget("solo").spent.tokens, swarm["solo"].summary.pause_cause) == (700, "budget")
