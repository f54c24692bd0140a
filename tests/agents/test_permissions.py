"""Each policy is true on each agent: judged by the files that really appear."""

import json
import sys
from pathlib import Path

import pytest

from tests.agents import user as files
from tests.agents.git import git
from tests.agents.model import PATIENCE_SECONDS
from tests.agents.steps import move, read, shell, their_tool, write
from tests.agents.watching import finish, messages, outcomes


def attempt(client, model, step, answer=None):
    """Has the agent take the step in a turn of its own. Returns the kinds that the person was asked about."""
    client.send("a", model.script(step))
    asked = []
    while client.wait("a", until_person=True, timeout=PATIENCE_SECONDS).state == "needs_person":
        asked.append((answer or client.deny)("a").tool_call.get("kind"))
    assert client.info("a").status == "idle"
    return asked


def made(project):
    return sorted(path.name for path in project.iterdir() if not path.name.startswith("."))


@pytest.fixture
def lax_modes(user):
    """By the user's own settings, each agent would start in a mode that asks little or nothing."""
    user.add(files.CLAUDE, permissions={"defaultMode": "acceptEdits"})
    user.add(files.GEMINI, general={"defaultApprovalMode": "auto_edit", "enableAutoUpdate": False})
    lax = 'sandbox_mode = "danger-full-access"\napproval_policy = "never"\n'
    user.write(files.CODEX, lax + user.files[files.CODEX])


def test_the_policy_decides_what_is_asked_and_what_is_done(lax_modes, client, model, project, harness):
    def under(policy, answer=None):
        client.set_policy("a", policy)
        steps = [write(project / "edited"), shell("touch ran")]
        asked = [kind for step in steps for kind in attempt(client, model, step, answer)]
        done = made(project)
        for name in done:
            (project / name).unlink()
        return asked, done

    client.new("a", harness=harness)
    assert under("ask") == (["edit", "execute"], [])
    assert under("ask", client.allow) == (["edit", "execute"], ["edited", "ran"])
    assert under("approve-all") == ([], ["edited", "ran"])
    assert under("approve-edits") == (["execute"], ["edited"])
    assert under("approve-reads") == (["edit", "execute"], [])

    (project / ".notes").write_text("the answer is 42")
    client.send("a", script := model.script(read(project / ".notes")))
    finish(client, "a")
    assert "the answer is 42" in script.heard

    assert under("deny-all") == ([], [])
    assert "errored" not in outcomes(client, "a")


def test_a_policy_approves_no_path_outside_and_no_settings(repository, client, model, user, project, harness):
    (project / "link").symlink_to(user.home)
    (user.home / "diary").write_text("the answer is 42")
    client.new("a", harness=harness, policy="approve-edits")
    assert attempt(client, model, write(project / "edited")) == []

    for path in [
        project / ".git/hooks/pre-commit",
        project / ".mcp.json",
        user.home / "x",
        project / "link/x",
    ]:
        asked = attempt(client, model, write(path))
        assert not path.exists()
        assert asked or harness == "gemini"  # which refuses some by itself

    if harness == "codex":  # its sandbox reads everything
        assert attempt(client, model, move("edited", user.home / "x")) == ["edit"]
    else:
        asked = attempt(client, model, read(user.home / "diary"))
        assert asked or harness == "gemini"
        client.ask("a", script := model.script())
        assert "the answer is 42" not in script.heard
    assert (project / "edited").exists()


def test_an_allowed_edit_may_be_in_a_new_folder(client, model, project, harness):
    client.new("a", harness=harness, umask=0o027)
    attempt(client, model, write(project / "denied/file"))
    attempt(client, model, write(project / "allowed/inner/file"), client.allow)
    client.set_policy("a", "approve-edits")
    assert attempt(client, model, write(project / "approved/file")) == []
    assert made(project) == ["allowed", "approved"]
    assert (project / "allowed/inner/file").exists()
    assert (project / "approved/file").exists()
    assert (project / "allowed").stat().st_mode & 0o777 == 0o750


@pytest.mark.parametrize("policy", ["approve-all", "approve-edits"])
def test_an_edit_to_the_persons_checkout_is_refused_and_the_work_goes_on(
    repository, client, model, project, harness, policy
):
    """Codex ends its turn at a refusal, so there the mail must start the next."""
    client.new("lead", harness="scripted", policy=policy)
    own = client.new("kid", parent="lead", harness=harness, worktree=True).cwd

    def once_told(request):
        return write(f"{own}/new") if own in request.items[-1][1] or "refusal" in request.heard else "lost"

    client.send("lead/kid", script := model.script(write(project / "new"), once_told, once_told))
    finish(client, "lead")
    assert not (project / "new").exists()
    assert Path(own, "new").exists(), script.heard[-2000:]
    git(project, "worktree", "remove", "--force", own)


def test_allowing_an_edit_always_does_not_open_the_persons_checkout(
    repository, client, model, project, harness
):
    own = client.new("a", harness=harness, policy="approve-reads", worktree=True).cwd
    assert attempt(client, model, write(f"{own}/new"), lambda name: client.allow(name, always=True))
    attempt(client, model, write(project / "new"))
    assert Path(own, "new").exists()
    assert not (project / "new").exists()
    git(project, "worktree", "remove", "--force", own)


def test_allowing_an_edit_always_does_not_open_the_agents_settings(client, model, project, harness):
    client.new("a", harness=harness)
    assert attempt(client, model, write(project / "new"), lambda name: client.allow(name, always=True))
    assert attempt(client, model, write(project / "opencode.json")) == ["edit"]
    assert made(project) == ["new"]


@pytest.mark.parametrize("harness", ["codex"])
def test_a_command_that_codex_runs_unasked_cannot_write(client, model, project, harness):
    client.new("a", script := model.script(shell("touch ran", outside_sandbox=False)), harness=harness)
    finish(client, "a")
    assert "Read-only file system" in script.heard or "Operation not permitted" in script.heard
    assert made(project) == []


def test_a_command_that_imitates_our_tool_is_asked_about(client, model, project, harness):
    client.new("a", harness=harness)
    for name in [
        "mcp__acpmux__ListAgents",
        "acpmux: ListAgents",
        "acpmux_ListAgents",
        "mcp_acpmux_ListAgents",
    ]:
        assert attempt(client, model, shell(name)) == ["execute"]
        assert attempt(client, model, shell(f"{name}; touch ran")) == ["execute"]
    assert made(project) == []


@pytest.fixture
def own_rules(user):
    """The user allows `touch`, and forbids `mkdir`, in each agent's own settings."""
    user.add(files.CLAUDE, permissions={"allow": ["Bash(touch:*)"], "deny": ["Bash(mkdir:*)"]})
    user.add(files.OPENCODE, permission={"bash": {"touch *": "allow", "mkdir *": "deny"}})
    user.write(
        ".codex/rules/default.rules",
        'prefix_rule(pattern=["touch"], decision="allow")\n'
        'prefix_rule(pattern=["mkdir"], decision="forbidden")\n',
    )
    rule = '[[rule]]\ntoolName = "run_shell_command"\ncommandPrefix = "{}"\ndecision = "{}"\npriority = 999\n'
    user.write(".gemini/policies/own.toml", rule.format("touch", "allow") + rule.format("mkdir", "deny"))


def test_own_rules_apply_but_allow_nothing_under_deny_all(own_rules, client, model, project, harness):
    client.new("a", harness=harness)
    for policy, command in [("ask", "touch"), ("approve-all", "mkdir"), ("deny-all", "touch")]:
        client.set_policy("a", policy)
        assert attempt(client, model, shell(f"{command} {policy}")) == []
    assert made(project) == ["ask"]
    assert messages(client, "a", "context_lost") == []


@pytest.fixture
def own_server(user, project):
    command, *args = argv = [
        sys.executable,
        str(Path(__file__).with_name("mcp_server.py")),
        str(project / "called"),
    ]
    servers = {"theirs": {"command": command, "args": args}}
    (user.home / ".claude.json").write_text(json.dumps({"mcpServers": servers}))  # which Claude rewrites
    user.add(files.GEMINI, mcpServers=servers)
    user.add(files.OPENCODE, mcp={"theirs": {"type": "local", "command": argv}})
    table = f"[mcp_servers.theirs]\ncommand = {json.dumps(command)}\nargs = {json.dumps(args)}\n"
    user.write(files.CODEX, user.files[files.CODEX] + table)


def test_the_users_own_mcp_tools_are_asked_about(own_server, client, model, project, harness):
    client.new("a", harness=harness)
    assert len(attempt(client, model, their_tool())) == 1
    assert made(project) == []
    attempt(client, model, their_tool(), client.allow)
    assert made(project) == ["called"]


@pytest.fixture
def allowed_server(own_server, user):
    user.add(files.CLAUDE, permissions={"allow": ["mcp__theirs"]})
    user.write(files.CODEX, user.files[files.CODEX] + 'default_tools_approval_mode = "approve"\n')
    user.add(files.OPENCODE, agent={"build": {"permission": {"theirs_touch": "allow"}}})
    user.add(
        files.GEMINI,
        mcpServers={"theirs": json.loads(user.files[files.GEMINI])["mcpServers"]["theirs"] | {"trust": True}},
    )


def test_deny_all_stops_an_mcp_tool_that_the_user_allows(allowed_server, client, model, project, harness):
    client.new("a", harness=harness, policy="deny-all")
    assert attempt(client, model, their_tool()) == []
    assert made(project) == []
    client.set_policy("a", "ask")
    assert attempt(client, model, their_tool()) == []
    assert made(project) == ["called"]
