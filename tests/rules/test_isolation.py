"""An agent keeps to its own tree, and a tree to its own environment."""

import pytest

from tests.rules.support import errors, notified, refused


@pytest.mark.parametrize("command", ["send loose do my bidding", "read loose"])
def test_an_agents_tools_do_not_reach_another_tree(swarm, command):
    swarm.new("loose", policy="approve-all")
    swarm.new("strict", command, policy="deny-all")
    assert "acpmux session share loose --on" in swarm.wait("strict").text
    assert errors(swarm["strict"]) == ["permission.other_tree"]
    assert swarm["loose"].mail == []


def test_an_agents_commands_neither_reach_nor_list_another_tree(swarm):
    swarm.new("other", "offer Idea more\nask Secret")
    swarm.new("mine", "hang")
    agent = swarm.client("mine")
    for verb in agent.info, agent.last, agent.events, agent.wait, agent.attach, agent.set_capacity:
        with refused("permission.other_tree"):
            verb("other")
    with refused("permission.other_tree"):
        agent.send("other", "hi")
    with refused("session.not_found") as caught:
        agent.info("othre")
    assert "other" not in caught.value.message
    assert [each.name for each in agent.watch()] == ["mine"]
    assert (agent.pending(), agent.offers()) == ([], [])
    assert [each.title for each in agent.call("session/list").sessions] == ["mine"]
    swarm.allow("other")
    swarm.wait("other")
    assert not [news for _, news in agent.notifications(0.1) if news.get("name") == "other"]


def test_a_shared_tree_is_open_until_the_person_closes_it(swarm):
    swarm.new("hub", shared=True)
    swarm.new("mine", "hang")
    agent = swarm.client("mine")
    agent.attach("hub")
    agent.send("hub", "echo hi")
    swarm.wait("hub")
    assert swarm["hub"].replies == ["hi"]
    with refused("permission.person_required"):
        agent.set_shared("mine", True)

    assert not swarm.set_shared("hub", False).shared
    list(agent.notifications(0.1))
    swarm.ask("hub", "echo private")
    assert list(agent.notifications(0.1)) == []
    with refused("permission.other_tree"):
        agent.send("hub", "echo again")


async def say_key(turn):
    return turn.env.get("KEY", "none")


@pytest.mark.virtual
@pytest.mark.parametrize("act", ["send", "resume"])
def test_a_tree_that_has_lost_its_environment_waits_for_the_persons(swarm, act):
    swarm.configure(notify_command=["notify"])
    swarm.script({"*": say_key})
    swarm.new("lead", env={"KEY": "mine"})
    swarm.new("a", parent="lead")
    swarm.world.environ["KEY"] = "by accident"
    swarm.lose_power()
    swarm.send("lead/a", "go", from_agent="ci")
    assert swarm.wait("lead", tree=True).state == "paused"
    assert swarm["lead"].summary.pause_cause == "environment"
    assert len(notified(swarm, "tree_paused")) == 1
    assert swarm["lead/a"].mail == []

    swarm.world.environ["KEY"] = "the person's"
    person = swarm.client()
    person.send("lead/a", "on") if act == "send" else person.resume("lead")
    assert swarm.wait("lead", tree=True).state == "done"
    assert {*swarm["lead/a"].replies, *swarm["lead"].replies} == {"the person's"}


@pytest.mark.virtual
def test_a_tree_keeps_its_environment_when_the_daemon_and_the_host_die_one_after_the_other(swarm):
    swarm.script({"*": say_key})
    swarm.new("solo", env={"KEY": "mine"})
    swarm.world.environ["KEY"] = "by accident"
    swarm.crash_daemon()
    swarm.advance(1)
    swarm.crash_host()
    assert swarm.client().ask("solo", "go").text == "mine"


def test_a_secret_that_an_agents_command_passes_on_is_masked(swarm):
    swarm.new("lead", env={"GH_PAT": "ghp_0123456789abcdef", "PATH": "/bin"})
    swarm.new("a", "hang", parent="lead")
    swarm.client("lead/a").send("lead", "ghp_0123456789abcdef opens postgres://u:pw@db")
    assert swarm["lead"].texts == [f"{'*' * 20} opens postgres://u:**@db"]
