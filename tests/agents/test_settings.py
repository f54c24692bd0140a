"""Choosing an agent, and keeping what the user has set for it."""

import json

import pytest

from acpmux_actors import Refusal
from tests.agents.steps import our_tools, shell
from tests.agents.watching import finish


def test_with_no_config_the_first_installed_agent_runs(client, model, acpmux):
    assert acpmux("run", "-n", "a", model.script("hello")).stdout.strip() == "hello"
    assert client.info("a").harness == "claude"


@pytest.mark.parametrize(
    ("harness", "variable", "theirs", "chosen"),
    [
        ("codex", "CODEX_CONFIG", {"model": "gpt-6-luna", "agents": {"enabled": True}}, "gpt-6-luna"),
        (
            "opencode",
            "OPENCODE_CONFIG_CONTENT",
            {"model": "scripted/second", "permission": {"task": "allow"}},
            "second",
        ),
    ],
    ids=["codex", "opencode"],
)
def test_the_users_own_config_variable_is_merged(client, model, user, harness, variable, theirs, chosen):
    client.new("a", script := model.script(), harness=harness, env=user.env | {variable: json.dumps(theirs)})
    finish(client, "a")
    first = script.requests[0]
    assert first.model == chosen
    assert our_tools(first)
    assert not {"spawn_agent", "task"} & set(first.tools)

    with pytest.raises(Refusal, match=f"{variable} must be a JSON object"):
        client.new("b", harness=harness, env=user.env | {variable: "{oops"})


def test_opencodes_blanket_denial_spares_only_our_tools(client, model, user, project):
    env = user.env | {"OPENCODE_CONFIG_CONTENT": '{"permission": "deny"}'}
    client.new(
        "a", script := model.script(shell("touch ran")), harness="opencode", policy="approve-all", env=env
    )
    finish(client, "a")
    assert not (project / "ran").exists()
    assert our_tools(script.requests[0])


@pytest.mark.parametrize(
    "config", [{"harnesses": {"cheap": {"preset": "claude", "env": {"ANTHROPIC_MODEL": "haiku"}}}}]
)
def test_a_custom_harness_keeps_its_presets_settings(client, model):
    client.new("a", script := model.script(), harness="cheap")
    finish(client, "a")
    assert "haiku" in script.requests[0].model
    assert "Agent" not in script.requests[0].tools


def test_an_unknown_model_is_refused_with_the_choices(client):
    with pytest.raises(Refusal, match=r"scripted/first, scripted/second"):
        client.new("a", harness="opencode", model="scripted/third")
