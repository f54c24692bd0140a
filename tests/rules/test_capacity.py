"""One number on the root bounds the running turns of its whole tree."""

import pytest

from tests.rules.support import (
    by_turn,
    errors,
    failure_of,
    listen,
    most_turns_at_once,
    names,
    read_only,
    refused,
    seen,
    slots,
    statuses,
    tree,
    waiting,
    wake_reasons,
)

# The setting


def test_the_default_is_ten_turns_and_the_root_makes_eleven(swarm):
    swarm.new("lead", "".join(f"spawn lane{i} hang\n" for i in range(11)) + "hang")

    assert errors(swarm["lead"]) == [None] * 10 + ["capacity.full"]
    assert [summary.status for summary in swarm.sessions()] == ["running"] * 11
    assert swarm.set_capacity("lead").capacity == 10


def test_the_bound_counts_turns_at_every_depth(swarm):
    swarm.new("lead", "spawn a spawn b spawn c hang;; hang; hang", capacity=2)

    assert errors(swarm["lead/a/b"]) == ["capacity.full"]
    assert statuses(swarm) == {"a": "running", "a/b": "running"}


def test_each_tree_has_its_own_slots(swarm):
    tree(swarm, {"a": "hang"}, capacity=1)
    swarm.new("other", "spawn a hang", capacity=1)

    assert swarm["other/a"].status == "running"


def test_a_tree_keeps_its_capacity_when_the_default_changes(swarm):
    swarm.configure(default_capacity=3)
    swarm.new("old")
    swarm.configure(default_capacity=7)
    swarm.new("young")
    swarm.crash_daemon()

    assert (swarm.set_capacity("old").capacity, swarm.set_capacity("young").capacity) == (3, 7)


@pytest.mark.parametrize("capacity", [1, 1_000_000])
def test_any_positive_capacity_is_kept_across_a_restart(swarm, capacity):
    tree(swarm)
    swarm.set_capacity("lead", capacity)
    swarm.crash_daemon()

    assert swarm.set_capacity("lead").capacity == capacity


@pytest.mark.parametrize("capacity", [0, -1, 1.5, "unlimited", True])
def test_there_is_no_unlimited_mode(swarm, capacity):
    tree(swarm)
    with refused("params.invalid"):
        swarm.set_capacity("lead", capacity)
    with refused("params.invalid"):
        swarm.new("other", capacity=capacity)


def test_a_descendant_has_no_capacity_of_its_own(swarm):
    tree(swarm, {"a": "hang"}, capacity=2)

    with refused("root.required"):
        swarm.set_capacity("lead/a", 50)
    with refused("params.invalid"):
        swarm.new("b", parent="lead", capacity=50)
    assert swarm.set_capacity("lead/a").capacity == 2


@pytest.mark.parametrize("agent", ["lead", "lead/a"])
def test_no_agent_can_change_the_capacity(swarm, agent):
    swarm.new("lead", "spawn a hang\nhang", capacity=2)

    with refused("permission.person_required"):
        swarm.client(agent).set_capacity("lead", 50)
    assert swarm.client(agent).set_capacity("lead").capacity == 2


def test_lowering_the_capacity_stops_nothing_and_holds_back_the_next_turn(swarm):
    tree(swarm, {"a": "work 60", "b": "work 120", "c": "work 180", "d": "hang"}, capacity=3)
    swarm.set_capacity("lead", 1)
    assert slots(swarm) == (3, 1)

    swarm.advance(179)
    assert statuses(swarm) == {"a": "idle", "b": "idle", "c": "running", "d": "waits_for_slot"}
    swarm.advance(1)
    assert swarm["lead/d"].status == "running"
    assert [swarm[f"lead/{name}"].outcomes for name in "abc"] == [["completed"]] * 3


def test_raising_the_capacity_starts_waiting_sessions_at_once(swarm):
    tree(swarm, dict.fromkeys("abcd", "hang"), capacity=1)
    swarm.set_capacity("lead", 3)

    assert statuses(swarm) == {"a": "running", "b": "running", "c": "running", "d": "waits_for_slot"}


# Who holds a slot


def test_a_turn_holds_its_slot_while_it_waits_for_mail(swarm):
    swarm.new("lead", "spawn a wait 60\nsleep 1\nspawn b hang\nhang", capacity=1)
    swarm.advance(1)

    assert statuses(swarm) == {"a": "waiting"}
    assert errors(swarm["lead"]) == [None, "capacity.full"]


def test_a_turn_holds_its_slot_while_it_waits_for_the_person(swarm):
    tree(swarm, {"a": "ask", "b": "hang"}, capacity=1)
    swarm.advance(hours=1)
    assert statuses(swarm) == {"a": "needs_person", "b": "waits_for_slot"}

    swarm.allow("lead/a")
    assert statuses(swarm) == {"a": "idle", "b": "running"}


@pytest.mark.parametrize("ending", ["echo done", "fail", "exit", "stop refusal", "fail 529 Overloaded"])
def test_a_turn_gives_its_slot_to_the_next_session_however_it_ends(swarm, ending):
    tree(swarm, {"a": f"sleep 5\n{ending}", "b": "hang"}, capacity=1)
    swarm.advance(5)

    assert swarm["lead/b"].status == "running"
    assert slots(swarm) == (1, 0)


def test_idle_sessions_hold_no_slot_and_are_never_evicted(swarm):
    tree(swarm, {f"lane{i}": f"echo {i}" for i in range(40)}, capacity=1)
    swarm.advance(hours=48)

    assert slots(swarm) == (0, 0)
    assert list(statuses(swarm).values()) == ["idle"] * 40
    assert "echo 0" in swarm.ask("lead/lane0", "recall").text


def test_the_root_wakes_when_the_tree_is_full(swarm):
    tree(swarm, {"a": "sleep 5\nsend .. hang\nhang"}, capacity=1)
    swarm.advance(5)

    assert swarm["lead/a"].calls[0].result["delivery"] == "started"
    assert swarm["lead"].status == "running"
    assert slots(swarm) == (1, 0)


@pytest.mark.seeds(8)
def test_mail_during_the_roots_last_chunk_wakes_it_in_a_full_tree(swarm):
    swarm.traits("lead", steer_seconds=0.001)
    tree(swarm, {"a": "sleep 5\nsend .. news\nhang"}, capacity=1)
    swarm.send("lead", "sleep 5\necho last chunk")
    swarm.advance(6)

    assert by_turn(swarm["lead"]) == [["sleep 5\necho last chunk"], ["news"]]


def test_depth_has_no_limit(swarm):
    async def dig(turn):
        if turn.number == 1 and turn.name.count("/") < 20:
            await turn.spawn("x", "deeper")

    swarm.script({"*": dig})
    swarm.new("lead", "go", capacity=50)

    assert swarm.wait("lead", tree=True).state == "done"
    assert names(swarm)[-1] == "lead" + "/x" * 20


# Mail and slots


def test_mail_to_a_running_session_needs_no_slot(swarm):
    swarm.script({"lead/a": listen})
    swarm.new("lead", "spawn a start\nsleep 1\nsend a a hint", capacity=1)
    swarm.advance(1)

    assert swarm["lead"].calls[1].result == {"target": "lead/a", "delivery": "steered"}
    assert by_turn(swarm["lead/a"]) == [["start", "a hint"]]
    assert slots(swarm) == (1, 0)


def test_mail_to_an_idle_session_takes_a_slot(swarm):
    tree(swarm, {"a": None}, capacity=1)
    assert slots(swarm) == (0, 0)

    swarm.send("lead", "send a hang")
    assert swarm["lead"].calls[0].result["delivery"] == "started"
    assert slots(swarm) == (1, 0)


def test_at_capacity_mail_waits_in_the_mailbox_until_a_slot_frees(swarm):
    tree(swarm, {"a": "work 60", "b": None}, capacity=1)
    swarm.send("lead", "send b one\nsend b two")

    assert [call.result["delivery"] for call in swarm["lead"].calls] == ["waits_for_slot"] * 2
    assert waiting(swarm["lead/b"]) == ["one", "two"]
    assert slots(swarm) == (1, 1)
    swarm.advance(60)
    assert by_turn(swarm["lead/b"]) == [["one", "two"]]


def test_the_mailbox_is_the_only_queue(swarm):
    tree(swarm, {"a": "work 60", "b": None}, capacity=1)
    receipt = swarm.send("lead/b", "never mind")
    swarm.unsend("lead/b", receipt.prompt_id)

    assert (swarm["lead/b"].status, slots(swarm)) == ("idle", (1, 0))
    swarm.advance(60)
    assert (swarm["lead/b"].turns, slots(swarm)) == ([], (0, 0))


def start_order(swarm):
    started = (entry["name"] for entry in swarm.journal if entry["event"] == "turn_started")
    return [name.removeprefix("lead/") for name in started if name != "lead"]


@pytest.mark.seeds(3)
@pytest.mark.parametrize("restart", [False, True])
def test_a_freed_slot_goes_to_the_persons_mail_and_then_to_the_oldest(swarm, restart):
    tree(swarm, {"holder": "work 60", "a": None, "b": None, "c": None, "d": None}, capacity=1)
    swarm.send("lead/a", "oldest, but does not wake", from_agent="ci", wake=False)
    for name in "cbac":
        swarm.send(f"lead/{name}", "work 1", from_agent="ci")
    swarm.send("lead/d", "work 1")
    if restart:
        swarm.crash_daemon()
    swarm.wait("lead", tree=True)

    assert start_order(swarm) == ["holder", "d", "c", "b", "a"]


@pytest.mark.seeds(3)
@pytest.mark.parametrize("order", ["ab", "ba"])
def test_a_session_that_has_just_settled_competes_on_the_same_terms(swarm, order):
    tree(swarm, {"a": "work 60", "b": None}, capacity=1)
    for name in order:
        swarm.send(f"lead/{name}", "work 1", from_agent="ci", steer=False)
    swarm.wait("lead", tree=True)

    assert start_order(swarm) == ["a", *order]


def test_a_session_that_cannot_start_gives_its_slot_to_the_next(swarm):
    tree(swarm, {"holder": "work 60", "a": "echo one"}, capacity=1)
    swarm.new("b", "hang", parent="lead")
    swarm.traits("lead/a", start="exits")
    swarm.crash_host()

    assert statuses(swarm) == {"holder": "idle", "a": "retrying", "b": "running"}


def test_a_paused_session_does_not_stand_in_line(swarm):
    tree(swarm, {"holder": "work 60", "a": "hang", "b": "hang"}, capacity=1)
    swarm.cancel("lead/a")
    swarm.advance(60)

    assert statuses(swarm) == {"holder": "idle", "a": "idle", "b": "running"}


@pytest.mark.seeds(3)
def test_when_every_agent_spawns_five_more_the_capacity_holds_and_a_budget_ends_it(swarm):
    async def multiply(turn):
        for i in range(5):
            await turn.work(turn.random.randint(1, 20))
            await failure_of(turn.spawn(f"t{turn.number}-{i}", "multiply"))

    swarm.script({"*": multiply})
    swarm.new("lead", "multiply", capacity=4, max_turns=30)
    outcome = swarm.wait("lead", tree=True)

    assert (outcome.state, outcome.usage.turns) == ("paused", 30)
    assert "budget" in outcome.reason
    assert most_turns_at_once(swarm) == 4
    assert slots(swarm) == (0, 0)


# Waiting cannot deadlock a tree


def test_a_wait_that_keeps_the_only_slot_from_a_child_returns_capacity(swarm):
    tree(swarm, {"a": None, "a/b": None}, capacity=1)
    swarm.send("lead/a", "send b echo hi\nwait 300\nwork 1")

    assert wake_reasons(swarm["lead/a"]) == ["capacity"]
    assert "end your turn" in swarm["lead/a"].calls[1].result["message"].lower()
    assert swarm.wait("lead", tree=True).state == "done"
    assert swarm["lead/a/b"].replies == ["hi"]
    assert [mail.text for mail in seen(swarm["lead/a"], "report")] == ["hi"]


def test_waits_return_capacity_only_once_every_holder_waits_and_another_needs_a_slot(swarm):
    swarm.script({"lead": read_only})
    tree(swarm, {"a": "sleep 1\nwait 300\nhang", "b": "work 60\nwait 300\nhang", "c": "hang"}, capacity=2)
    swarm.advance(59)
    assert wake_reasons(swarm["lead/a"]) == []

    swarm.advance(1)
    assert wake_reasons(swarm["lead/a"]) == wake_reasons(swarm["lead/b"]) == ["capacity"]


def test_waits_under_way_return_capacity_when_someone_comes_to_need_a_slot(swarm):
    tree(swarm, {"a": None, "b": None}, capacity=1)
    swarm.send("lead", "send a wait 300\nwait 300")
    swarm.advance(10)
    assert wake_reasons(swarm["lead/a"]) == []

    swarm.send("lead/b", "hang")
    assert wake_reasons(swarm["lead/a"]) == ["capacity"]


def test_the_roots_wait_holds_no_slot_and_is_not_told_to_give_one_up(swarm):
    tree(swarm, {"a": "sleep 5\nwait 300\nhang", "b": "hang"}, capacity=1)
    swarm.send("lead", "wait 20")
    swarm.advance(20)

    assert (wake_reasons(swarm["lead/a"]), wake_reasons(swarm["lead"])) == (["capacity"], ["timeout"])


def test_an_agents_wait_command_gives_way_at_capacity_too(swarm):
    tree(swarm, {"a": "hang", "a/b": "echo hi"}, capacity=1)

    assert swarm.client("lead/a").wait("lead/a/b", timeout=60).state == "capacity"


@pytest.mark.parametrize("target", ["lead/a", "lead"])
def test_an_agents_wait_command_never_waits_on_itself_or_an_ancestor(swarm, target):
    tree(swarm, {"a": "hang", "a/b": "work 30"})
    swarm.send("lead", "hang")
    agent = swarm.client("lead/a")

    with refused("wait.invalid"):
        agent.wait(target, timeout=60)
    assert agent.wait(target, tree=True, timeout=60).state == "done"
    assert swarm["lead/a/b"].outcomes == ["completed"]
