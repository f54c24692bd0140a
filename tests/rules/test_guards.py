"""Budgets and the loop guard pause a whole tree, and lose nothing."""

import pytest

from tests.rules.support import (
    by_turn,
    listen,
    notified,
    read_only,
    refused,
    seen,
    tree,
    waiting,
)


def is_paused(swarm):
    flags = {bool(summary.paused) for summary in swarm.sessions("lead")}
    assert len(flags) == 1, "A guard pauses the whole tree."
    return flags.pop()


def messages_sent(swarm):
    return sum(entry["event"] == "result" and entry["tool"] == "SendMessage" for entry in swarm.journal)


# Usage


def counts(usage):
    return {"turns": usage.turns, "tokens": usage.tokens}


def test_usage_is_shown_for_each_session_and_for_the_tree(swarm):
    async def thrifty(turn):
        turn.tokens = 1

    swarm.script({"lead": thrifty})
    tree(swarm, {"a": "tokens 100", "b": "tokens 20"})
    swarm.send("lead/a", "tokens 300")
    swarm.new("other", "tokens 5000")
    swarm.lose_power()

    assert {summary.name: counts(summary.usage) for summary in swarm.sessions("lead")} == {
        "lead": {"turns": 3, "tokens": 3},
        "lead/a": {"turns": 2, "tokens": 400},
        "lead/b": {"turns": 1, "tokens": 20},
    }
    assert counts(swarm.wait("lead", tree=True).usage) == {"turns": 6, "tokens": 423}
    assert counts(swarm.set_budget("lead").spent) == {"turns": 6, "tokens": 423}


def test_removing_a_session_does_not_give_back_what_it_spent(swarm):
    tree(swarm, {"a": "tokens 100"}, max_tokens=1000)
    before = swarm.set_budget("lead").spent
    swarm.remove("lead/a")

    assert swarm.set_budget("lead").spent == before


# Budgets


def test_a_turn_budget_pauses_the_tree_lets_running_turns_finish_and_keeps_the_mail(swarm):
    swarm.script({"lead": read_only})
    tree(swarm, {"slow": "work 60", "quick": "work 1"}, max_turns=2)
    swarm.new("other", "hang")
    assert not is_paused(swarm)

    outcome = swarm.wait("lead", tree=True)
    assert (outcome.state, outcome.usage.turns, is_paused(swarm)) == ("paused", 2, True)
    assert "budget" in outcome.reason and "2" in outcome.reason
    assert swarm["lead/slow"].outcomes == ["completed"]
    assert swarm["other"].summary.paused is None

    swarm.resume("lead")
    assert by_turn(swarm["lead"]) == [["worked 1 s", "worked 60 s"]]
    assert not is_paused(swarm)


def test_a_tree_that_ends_exactly_on_its_budget_is_done(swarm):
    swarm.new("lead", "echo hi", max_turns=1)

    assert swarm.wait("lead", tree=True).state == "done"


def test_a_token_budget_pauses_the_tree_when_a_turn_ends_past_it(swarm):
    swarm.script({"lead": read_only})
    tree(swarm, {"a": "tokens 600"}, max_tokens=1000)
    assert not is_paused(swarm)

    swarm.send("lead/a", "tokens 600")
    assert is_paused(swarm) and "token" in swarm["lead"].summary.paused
    assert len(waiting(swarm["lead"])) == 1


def test_a_token_budget_is_refused_where_the_harness_reports_none(swarm):
    swarm.world.programs.add("plain-acp")
    swarm.configure(harnesses={"plain": {"argv": ["plain-acp"]}})
    swarm.new("lead", harness="plain")

    with refused("budget.unsupported"):
        swarm.set_budget("lead", tokens=1000)
    with refused("budget.unsupported"):
        swarm.new("other", harness="plain", max_tokens=1000)


def test_a_budget_is_read_kept_and_cleared_on_the_root(swarm):
    tree(swarm, {"a": None}, max_turns=5)
    swarm.set_budget("lead", tokens=1000)
    swarm.crash_daemon()

    assert (swarm.set_budget("lead").turns, swarm.set_budget("lead").tokens) == (5, 1000)
    assert swarm.set_budget("lead", turns=None).turns is None
    with refused("root.required"):
        swarm.set_budget("lead/a", turns=99)


def test_a_used_up_budget_starts_again_when_the_person_prompts_the_paused_root(swarm):
    swarm.new("lead", "echo one", max_turns=1)
    assert swarm.send("lead", "stop end_turn", from_agent="ci").delivery == "paused"

    assert swarm.ask("lead", "echo two", timeout=60).text == "two"
    assert swarm.send("lead", "three", from_agent="ci").delivery == "paused"


# The loop guard


def thankful_root(swarm):
    async def thank(turn):
        async for _ in turn.inbox():
            await turn.send("a", "thanks")
            await turn.sleep(1)

    swarm.script({"lead": thank, "lead/a": read_only})
    tree(swarm, {"a": "go"})


def ring(swarm):
    async def forward(turn):
        async for mail in turn.inbox():
            if mail.kind != "report":
                await turn.send({"lead": "a", "lead/a": "b", "lead/a/b": "lead"}[turn.name], "pass it on")
                await turn.sleep(1)

    swarm.script({"*": forward})
    tree(swarm, {"a": None, "a/b": "go"})


def endless_turns(swarm):
    async def chat(turn):
        await turn.sleep(1)
        while await turn.send("a" if turn.name == "lead" else None, "and you?") != "paused":
            if await turn.wait() == "paused":
                break

    swarm.script({"*": chat})
    tree(swarm, {"a": "go"})
    swarm.send("lead", "go")


@pytest.mark.parametrize("loop", [thankful_root, ring, endless_turns])
def test_the_loop_guard_pauses_a_loop_keeps_its_mail_and_tells_the_person(swarm, loop):
    swarm.configure(loop_guard=20)
    loop(swarm)
    outcome = swarm.wait("lead", tree=True)

    assert outcome.state == "paused" and "loop" in outcome.reason
    assert is_paused(swarm)
    assert [event.reason for event in notified(swarm, "tree_paused")] == [outcome.reason]
    members = [swarm[summary.name] for summary in swarm.sessions()]
    delivered = sum(len(seen(member, "message")) for member in members)
    kept = sum(mail.kind == "subsession_message" for member in members for mail in member.summary.queue)
    assert delivered + kept == messages_sent(swarm) <= 22
    assert {outcome for member in members for outcome in member.outcomes} == {"completed"}


def chatter(swarm, count):
    swarm.script({"lead": listen})
    tree(swarm, {"a": "send .. note\n" * count + "hang"})


@pytest.mark.parametrize(("count", "pauses"), [(199, False), (200, True)])
def test_the_loop_guard_trips_at_200_by_default(swarm, count, pauses):
    chatter(swarm, count)

    assert is_paused(swarm) == pauses


def test_the_loop_guard_can_be_turned_off(swarm):
    swarm.configure(loop_guard=0)
    chatter(swarm, 201)

    assert not is_paused(swarm)


@pytest.mark.parametrize(
    ("between", "pauses"),
    [("think hmm", True), ("list", True), ("work 1", False), ("spawn b hang", False)],
)
def test_only_a_spawn_or_a_tool_call_of_the_agents_own_is_progress(swarm, between, pauses):
    swarm.configure(loop_guard=6)
    swarm.script({"lead": read_only})
    five = "send .. note\n" * 5
    tree(swarm, {"a": f"{five}sleep 1\n{between}\nsleep 1\n{five}hang"})
    swarm.advance(5)

    assert is_paused(swarm) == pauses


@pytest.mark.parametrize(("act", "pauses"), [("restart", True), ("prompt", False), ("answer", False)])
def test_input_from_the_person_starts_the_count_again_and_a_restart_does_not(swarm, act, pauses):
    swarm.configure(loop_guard=6)
    swarm.script({"lead": read_only})
    five = "send .. note\n" * 5
    tree(swarm, {"asker": "ask\nhang", "a": f"{five}sleep 5\n{five}hang"})
    {
        "restart": swarm.crash_daemon,
        "prompt": lambda: swarm.send("lead", "carry on"),
        "answer": lambda: swarm.allow("lead/asker"),
    }[act]()
    swarm.advance(5)

    assert is_paused(swarm) == pauses


def test_retries_do_not_count_toward_the_loop_guard(swarm):
    async def limited(turn):
        turn.usage_limit()

    swarm.configure(loop_guard=4)
    swarm.script({"lead": read_only, "lead/a": limited})
    tree(swarm, {"a": "go"})
    swarm.advance(hours=3)

    assert len(swarm["lead/a"].turns) == 10
    assert not is_paused(swarm)


def test_resuming_the_root_gives_a_loop_a_full_count_again(swarm):
    swarm.configure(loop_guard=20)
    thankful_root(swarm)
    swarm.wait("lead", tree=True)
    first = messages_sent(swarm)
    swarm.resume("lead")
    swarm.wait("lead", tree=True)

    assert is_paused(swarm)
    assert 9 <= first <= 11 and 9 <= messages_sent(swarm) - first <= 11


def test_two_roots_that_thank_each_other_are_paused_too(swarm):
    async def thank(turn):
        await turn.send("other" if turn.name == "lead" else "lead", "thanks")
        await turn.sleep(1)

    swarm.configure(loop_guard=10)
    swarm.script({"*": thank})
    swarm.traits("*", steering="declines")
    swarm.new("other", shared=True)
    swarm.new("lead", "go", shared=True)
    swarm.advance(60)

    assert is_paused(swarm)


@pytest.mark.parametrize(("child_works", "is_paused"), [(False, True), (True, False)])
def test_endless_waiting_pauses_a_tree_only_if_nobody_does_anything_else(swarm, child_works, is_paused):
    async def waiter(turn):
        if turn.name == "lead":
            await turn.spawn("a", "go")
        elif child_works:
            await turn.work(hours=3)
        while await turn.wait(30) != "paused":
            pass

    swarm.script({"*": waiter})
    swarm.new("lead", "go")
    swarm.advance(hours=2)
    assert ("waits in a row" in (swarm["lead"].summary.paused or "")) == is_paused


def test_lanes_that_loop_under_a_cancelled_root_are_reported_and_resumed_with_it(swarm):
    async def thank(turn):
        await turn.sleep(5)
        await turn.send("lead/b" if turn.name == "lead/a" else "lead/a", "thanks")

    swarm.configure(loop_guard=20)
    swarm.script({"lead/*": thank})
    swarm.new("lead", "spawn a go\nspawn b go\nhang")
    swarm.advance(2)
    swarm.cancel("lead")
    swarm.advance(hours=1)
    assert len(notified(swarm, "tree_paused")) == 1
    swarm.resume("lead")
    assert swarm["lead/a"].summary.paused is None
