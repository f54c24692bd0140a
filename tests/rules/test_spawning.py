"""A child is reserved, prepared and only then published, and belongs to its parent's tree."""

import pytest

from acpmux_actors.core.errors import Refusal
from tests.rules.support import (
    MINUTE,
    errors,
    failure_of,
    names,
    read_only,
    refused,
    reports,
    slots,
    statuses,
    tree,
)


def test_a_child_is_published_together_with_its_first_turn(swarm):
    swarm.traits("lead/a", start_seconds=20)
    watcher = swarm.raw()
    watcher.call("_acpmux/watch")
    swarm.new("lead", "spawn a hang")
    swarm.advance(20)

    first = next(each for each in watcher.received("_acpmux/session_changed") if each.name == "lead/a")
    assert (first.status, first.parent, first.turn.started_at) == ("running", "lead", swarm.now)
    assert swarm["lead"].calls[0].result == {"name": "lead/a", "cwd": "/project"}
    assert [(mail.sender, mail.text) for mail in swarm["lead/a"].mail] == [("lead", "hang")]


def test_a_child_in_preparation_has_a_slot_and_a_name_but_cannot_be_seen_or_reached(swarm):
    swarm.traits("lead/slow", start_seconds=20)
    tree(swarm, {"peer": None})
    swarm.send("lead", "spawn slow hang")
    assert slots(swarm) == (1, 0)

    assert names(swarm) == ["lead", "lead/peer"]
    with refused("session.not_found"):
        swarm.send("lead/slow", "early")
    with refused("name.taken"):
        swarm.new("slow", parent="lead")
    swarm.send("lead/peer", "list\nsend lead/slow early")
    listing, sending = swarm["lead/peer"].calls
    assert [agent["name"] for agent in listing.result["agents"]] == ["lead", "lead/peer"]
    assert sending.error == "session.not_found"


def test_at_capacity_a_spawn_fails_at_once_names_the_holders_and_is_not_queued(swarm):
    async def lead(turn):
        if turn.number == 1:
            turn.note(await failure_of(turn.spawn("third", "hang")))

    swarm.script({"lead": lead})
    tree(swarm, {"first": "work 60", "second": "work 60"}, capacity=2)
    swarm.send("lead", "go")

    [failure] = swarm["lead"].notes
    assert failure["reason"] == "capacity.full"
    assert "lead/first" in failure["message"] and "lead/second" in failure["message"]
    swarm.wait("lead", tree=True)
    assert names(swarm) == ["lead", "lead/first", "lead/second"]


@pytest.mark.seeds(5)
@pytest.mark.parametrize(
    ("children", "capacity", "error"), [("abc", 1, "capacity.full"), ("aAa", 3, "name.taken")]
)
def test_of_simultaneous_spawns_only_one_gets_the_last_slot_or_the_name(swarm, children, capacity, error):
    async def lead(turn):
        for task in [turn.start(failure_of(turn.spawn(name, "hang"))) for name in children]:
            await task

    swarm.script({"lead": lead})
    swarm.new("lead", "go", capacity=capacity)

    assert sorted(errors(swarm["lead"]), key=bool) == [None, error, error]
    assert slots(swarm) == (1, 0)


def test_preparation_sends_progress(swarm):
    swarm.traits("lead/a", start_seconds=60)
    swarm.new("lead", "spawn a hang")
    swarm.advance(59)

    progress = [each["progress"] for each in swarm.world.process("lead").agent.tools.progress]
    assert len(progress) > 1
    assert progress == sorted(set(progress))


def assert_nothing_remains_of_the_child(swarm):
    swarm.advance(minutes=3)
    assert names(swarm) == ["lead", "lead/next"]
    assert "lead/a" not in [process.agent.name for process in swarm.world.processes()]
    assert swarm["lead/a"].mail == []
    assert not any("lead/a" in report for report in reports(swarm["lead"]))
    assert swarm["lead/next"].replies == ["got the slot"]

    swarm.traits("lead/a", start="works", start_seconds=0)
    assert swarm.new("a", parent="lead").name == "lead/a"


def begin_a_slow_spawn(swarm, script=None, **traits):
    async def spawn_once(turn):
        await failure_of(turn.spawn("a", "hang"))

    swarm.script({"lead": script or spawn_once})
    swarm.traits("lead/a", start_seconds=20, **traits)
    tree(swarm, {"next": None}, capacity=1)
    swarm.send("lead", "go")
    assert swarm.send("lead/next", "echo got the slot").delivery == "waits_for_slot"
    swarm.script({"lead": read_only})


@pytest.mark.parametrize("start", ["exits", "hangs", "needs_login"])
def test_a_failed_spawn_leaves_nothing_and_its_slot_is_offered_again(swarm, start):
    begin_a_slow_spawn(swarm, start=start)

    assert_nothing_remains_of_the_child(swarm)
    assert errors(swarm["lead"]) == ["start.failed"]


def test_a_spawn_whose_call_is_dropped_leaves_nothing(swarm):
    async def impatient(turn):
        await failure_of(turn.call("Agent", {"name": "a", "message": "hang"}, timeout=5))
        await turn.work(60)

    begin_a_slow_spawn(swarm, impatient)

    assert_nothing_remains_of_the_child(swarm)


def test_a_spawn_whose_turn_ends_leaves_nothing(swarm):
    async def hasty(turn):
        turn.start(turn.call("Agent", {"name": "a", "message": "hang"}, quietly=True))
        await turn.sleep(5)

    begin_a_slow_spawn(swarm, hasty)

    assert_nothing_remains_of_the_child(swarm)


@pytest.mark.parametrize("ending", ["cancel", "kill_agent"])
def test_a_spawn_whose_caller_is_stopped_leaves_nothing(swarm, ending):
    begin_a_slow_spawn(swarm)
    getattr(swarm, ending)("lead")

    assert_nothing_remains_of_the_child(swarm)


def test_a_child_takes_its_callers_harness_model_and_directory_unless_told_otherwise(swarm):
    async def lead(turn):
        if turn.number == 1:
            await turn.spawn("same", "choices")
            await turn.spawn("other", "choices", harness="second", model="small", cwd="/project/src")

    swarm.configure(harnesses={"second": {"preset": "scripted"}})
    swarm.script({"lead": lead})
    swarm.new("lead", "go", model="large")

    same, other = swarm["lead/same"], swarm["lead/other"]
    assert (same.summary.harness, same.summary.cwd) == ("scripted", "/project")
    assert (other.summary.harness, other.summary.cwd) == ("second", "/project/src")
    assert "large" in same.replies[0] and "small" in other.replies[0]


@pytest.mark.parametrize("cwd", ["/elsewhere", "/project/../elsewhere", "/project-two", ".."])
def test_an_agents_child_cannot_work_outside_the_roots_directory(swarm, cwd):
    swarm.new("lead", f'call Agent {{"name": "a", "message": "hang", "cwd": "{cwd}"}}')

    assert "outside" in swarm["lead"].replies[0]
    assert (names(swarm), slots(swarm)) == (["lead"], (0, 0))


def test_a_session_that_an_agent_creates_on_the_socket_is_its_child(swarm):
    tree(swarm, {"a": "hang"}, capacity=2, policy="deny-all")
    agent = swarm.client("lead/a")
    child = agent.new("b")

    assert (child.name, child.parent, child.policy) == ("lead/a/b", "lead/a", "deny-all")
    assert slots(swarm) == (1, 0)
    swarm.set_capacity("lead", 1)
    assert agent.send("lead/a/b", "hang").delivery == "waits_for_slot"
    assert statuses(swarm) == {"a": "running", "a/b": "waits_for_slot"}


@pytest.mark.parametrize(
    "option",
    [
        {"capacity": 50},
        {"policy": "approve-all"},
        {"coordinator": True},
        {"parent": "lead"},
        {"parent": "other"},
        {"max_turns": 999},
        {"cwd": "/elsewhere"},
    ],
    ids=str,
)
def test_an_agent_cannot_create_a_session_that_escapes_its_tree(swarm, option):
    tree(swarm, {"a": "hang"})
    swarm.new("other")

    with pytest.raises(Refusal):
        swarm.client("lead/a").new("b", **option)
    assert names(swarm) == ["lead", "lead/a", "other"]


def test_an_agent_is_told_its_name_its_parent_and_how_to_wait(swarm):
    async def curious(turn):
        return turn.instructions

    swarm.script({"lead/a/b": curious})
    tree(swarm, {"a": None, "a/b": "go"})

    [instructions] = swarm["lead/a/b"].replies
    for words in ("You are lead/a/b", "parent is lead/a;", "capacity", "Ending your turn"):
        assert words in instructions


def test_a_start_that_hangs_fails_after_the_start_timeout(swarm):
    swarm.configure(agent_start_timeout_ms=MINUTE)
    swarm.traits("lead/a", start="hangs")
    swarm.new("lead", "spawn a hang")
    swarm.advance(59)
    assert errors(swarm["lead"]) == []

    swarm.advance(1)
    assert errors(swarm["lead"]) == ["start.failed"]


def test_an_agent_that_is_still_starting_cannot_create_a_child(swarm):
    swarm.traits("lead", start_seconds=30)
    swarm.raw().request("session/new", cwd="/tmp", _meta={"acpmux": {"name": "lead"}})
    swarm.advance(1)
    answer = swarm.raw("lead").call("session/new", _meta={"acpmux": {"name": "early"}})
    assert "still starting" in answer.error.message


def test_an_agent_of_a_remote_tree_cannot_put_a_child_on_the_daemon_s_machine(swarm):
    swarm.add_host("box")
    swarm.new("lead", "hang", host="box")
    with refused("permission.person_required"):
        swarm.client("lead").new("a", host="local")
