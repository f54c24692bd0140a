"""A fork is a new root that starts from another session's conversation."""

import pytest

from tests.rules.support import MINUTE, names, refused, seen, tree


def test_a_fork_has_the_sources_harness_directory_policy_and_capacity(swarm):
    swarm.configure(harnesses={"second": {"preset": "scripted"}})
    tree(swarm, policy="approve-reads", capacity=3)
    swarm.new("a", "echo hi", parent="lead", harness="second", cwd="/project/src")
    fork = swarm.fork("lead/a", "twin")

    assert (fork.name, fork.parent, fork.harness, fork.cwd) == ("twin", None, "second", "/project/src")
    assert (fork.policy, swarm.set_capacity("twin").capacity) == ("approve-reads", 3)


def test_a_fork_copies_no_turn_cap_coordinator_mark_children_or_mail(swarm):
    tree(swarm, {"a": "echo hi"}, coordinator=True)
    swarm.set_turn_cap("lead", MINUTE)
    swarm.send("lead", "for later", from_agent="ci", wake=False)
    fork = swarm.fork("lead", "twin")

    assert (fork.turn_cap_ms, fork.effective_turn_cap_ms, fork.coordinator) == (None, None, False)
    assert swarm["twin"].summary.queue == []
    assert names(swarm) == ["lead", "lead/a", "twin"]


def test_a_fork_remembers_the_conversation_as_it_was_and_then_goes_its_own_way(swarm):
    swarm.new("source", "before")
    swarm.fork("source", "twin")
    swarm.send("source", "only the source")
    swarm.send("twin", "only the twin")
    swarm.lose_power()

    assert swarm.ask("twin", "recall").text == "before\nonly the twin"
    assert swarm.ask("source", "recall").text == "before\nonly the source"


@pytest.mark.parametrize("traits", [{"forks": False}, {"restore_fails": True}], ids=str)
def test_an_agent_that_cannot_fork_gets_an_extract_of_the_transcript(swarm, traits):
    swarm.traits("*", **traits)
    swarm.new("source", "the password is plum")
    swarm.fork("source", "twin")
    assert swarm["twin"].turns == []
    swarm.send("twin", "hello")
    swarm.send("twin", "again")

    [extract] = seen(swarm["twin"], "earlier conversation")
    assert extract.turn == 1 and "the password is plum" in extract.text


def test_forking_leaves_a_running_turn_alone(swarm):
    swarm.new("source", "work 60")
    fork = swarm.fork("source")

    assert fork.status == "idle"
    assert swarm.wait("source").text == "worked 60 s"


def test_a_fork_needs_a_free_name(swarm):
    swarm.new("source")

    with refused("name.taken"):
        swarm.fork("source", "SOURCE")
