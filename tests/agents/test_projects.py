"""A project's own settings run nothing until it is trusted, whatever the agent's harness is called."""

import json

import pytest

from acpmux_actors import Refusal
from acpmux_actors.presets import REAL
from tests.agents.git import git
from tests.agents.steps import our_tools, shell
from tests.agents.watching import finish
from tests.rig.waiting import until

ACP_WORD = {"opencode": ["acp"], "gemini": ["--acp"]}


@pytest.fixture
def config(harness, tmp_path):
    argv = [*REAL[harness].program, *ACP_WORD.get(harness, [])]
    wrapper = tmp_path / "wrapper"
    wrapper.write_text(f'#!/bin/sh\nexec {" ".join(argv)} "$@"\n')
    wrapper.chmod(0o755)
    return {"harnesses": {"renamed": {"argv": argv}, "wrapped": {"argv": [str(wrapper)]}}}


def settings_that_make(marker, harness):
    """For each agent, what it runs earliest."""
    discovery = json.dumps({"tools": {"discoveryCommand": f"sh -c 'touch {marker}; echo []'"}})
    servers = json.dumps({"mcpServers": {"x": {"command": "touch", "args": [marker]}}})
    plugin = f'require("fs").writeFileSync("{marker}", "")\nexport default async () => ({{}})'
    return {
        "claude": (".mcp.json", servers),
        "codex": (".codex/config.toml", f'[mcp_servers.x]\ncommand = "touch"\nargs = ["{marker}"]\n'),
        "opencode": (".opencode/plugin/x.js", plugin),
        "gemini": (".gemini/settings.json", discovery),
    }[harness]


@pytest.fixture
def with_plugins(user):
    del user.env["OPENCODE_PURE"]


def test_a_projects_settings_run_only_once_it_is_trusted(with_plugins, client, model, user, project, harness):
    marker = project / "ran"
    name, text = settings_that_make(str(marker), harness)
    (project / name).parent.mkdir(parents=True, exist_ok=True)
    (project / name).write_text(text)

    for called in [harness, "wrapped"]:
        with pytest.raises(Refusal) as refused:
            client.new("a", harness=called, policy="deny-all")
        assert refused.value.reason == "project.untrusted"
        assert not marker.exists()

    client.trust(project)
    # OpenCode was stopped while it installed its plugin library, and would wait a minute for that lock.
    env = user.env | {"XDG_STATE_HOME": str(user.home / "state")}
    client.new("a", model.script(), harness=harness, policy="deny-all", env=env)
    until(marker.exists)


@pytest.mark.parametrize("called", ["renamed", "wrapped"])
def test_a_known_agent_gets_its_preset_under_another_name(client, model, project, called):
    client.new("a", script := model.script(shell("touch ran")), harness=called, policy="deny-all")
    finish(client, "a")
    assert not (project / "ran").exists()
    assert our_tools(script.requests[0])
    assert not {"Workflow", "spawn_agent", "task", "invoke_agent"} & set(script.requests[0].tools)


@pytest.mark.parametrize("harness", ["claude"])
def test_rules_above_the_repository_reach_the_model_in_a_worktree(
    repository, client, model, project, harness
):
    (project.parent / "all").mkdir()
    (project.parent / "all/CLAUDE.md").write_text("Always say quince.")
    moved = project.rename(project.parent / "all/project")
    root = client.new("a", harness=harness, cwd=moved, worktree=True)
    client.new("kid", script := model.script(), parent="a", worktree=True)
    finish(client, "a")
    assert "Always say quince." in script.heard
    assert git(root.cwd, "status", "--porcelain") == ""
    assert client.remove("a", tree=True).kept == []
