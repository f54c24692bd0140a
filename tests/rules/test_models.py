"""The model, mode and effort of a session."""

import pytest

from acpmux_actors import Refusal
from acpmux_actors.protocol.frames import PYTHON


@pytest.fixture
def like_claude(swarm):
    swarm.configure(harnesses={"like": {"argv": [PYTHON], "preset": "claude"}})
    swarm.traits("*", modes=("default", "plan", "acceptEdits"))
    return {"harness": "like"}


def in_use(swarm, name="a"):
    summary = swarm.summary(name)
    return summary.model, summary.mode


def test_a_listing_shows_what_the_agent_uses_though_nothing_was_chosen(swarm):
    swarm.new("a")
    assert in_use(swarm) == ("small", "default")
    swarm.ask("a", "context 100 claude-haiku-4-5")
    assert in_use(swarm) == ("claude-haiku-4-5", "default")
    swarm.call("session/set_config_option", sessionId="a", configId="model", value="large")
    assert in_use(swarm) == ("large", "default")


def test_a_model_that_the_agent_changes_to_is_shown_and_outlasts_its_process(swarm):
    async def switch(turn):
        offered = [{"value": each, "name": each} for each in ("small", "large")]
        model = {
            "id": "model",
            "name": "Model",
            "type": "select",
            "currentValue": "large",
            "options": offered,
        }
        if turn.number == 1:
            turn.update("config_option_update", configOptions=[model])
        return turn.choices["model"]

    swarm.script({"a": switch})
    swarm.new("a", model="small")
    swarm.ask("a", "/model large")
    assert swarm.summary("a").model == "large"
    swarm.advance(24 * 3600)
    assert (swarm.info("a").pid, swarm.ask("a", "which?").text) == (None, "large")


def test_a_summary_has_the_time_that_its_turns_took(swarm):
    swarm.new("a")
    for _ in range(2):
        swarm.ask("a", "sleep 30")
        swarm.advance(100)
    assert 60_000 <= swarm.summary("a").worked_ms < 61_000


def test_a_model_and_a_mode_are_chosen_at_creation_or_later_from_what_is_offered(swarm):
    created = swarm.new("a", mode="plan", effort="high")
    assert (created.mode, created.effort) == ("plan", None) and "no choice of effort" in created.notes[0]
    offered = swarm.set_model("a", "large", mode="default")
    assert (offered.model.offered, in_use(swarm)) == (["small", "large"], ("large", "default"))
    with pytest.raises(Refusal, match="offers no effort 'high'"):
        swarm.set_model("a", effort="high")


@pytest.mark.parametrize("tree", [{"policy": "approve-edits"}, {"policy": "approve-all", "deny": ["rm *"]}])
def test_a_mode_that_acts_unasked_is_no_way_round_the_policy(swarm, like_claude, tree):
    swarm.new("a", "hang", **like_claude, **tree)
    for attempt in (
        lambda: swarm.set_model("a", mode="acceptEdits"),
        lambda: swarm.call("session/set_mode", sessionId="a", modeId="acceptEdits"),
        lambda: swarm.client("a").new("kid", mode="acceptEdits"),
    ):
        with pytest.raises(Refusal, match="could not be held to"):
            attempt()
    assert swarm.set_model("a", mode="plan").mode.current == "plan"


@pytest.mark.parametrize("is_parked", [False, True])
def test_such_a_mode_ends_when_the_policy_gets_stricter(swarm, like_claude, is_parked):
    swarm.new(
        "a", "echo hi" if is_parked else "hang", policy="approve-all", mode="acceptEdits", **like_claude
    )
    swarm.advance(3600 if is_parked else 1)
    assert (swarm.summary("a").mode, swarm.info("a").pid is None) == ("acceptEdits", is_parked)
    swarm.set_policy("a", "ask")
    swarm.send("a", "echo hi")
    assert swarm.summary("a").mode == "default"
