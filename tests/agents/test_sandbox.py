"""Each real agent under the policy `sandboxed`: judged by the files that really change."""

import json
from pathlib import Path

import psutil
import pytest

from tests.agents import user as files
from tests.agents.git import git
from tests.agents.model import PATIENCE_SECONDS
from tests.agents.steps import shell, their_tool, tool, write
from tests.agents.test_permissions import allowed_server, attempt, own_server  # noqa: F401
from tests.agents.watching import finish, messages
from tests.rig.processes import kill
from tests.rig.repos import write as write_files
from tests.rig.waiting import until
from tests.sandbox.attempts import GIT_WORK, forbidden, try_to_write


def sh(command):
    return shell(command, outside_sandbox=False)


@pytest.fixture
def repository(project, user):
    user.write(".gitconfig", "[user]\nname = Test\nemail = test@example.invalid\n")
    user.write(".bashrc", "# mine\n")
    (project / "a").write_text("a\n")
    git(project, "init", "-qb", "main")
    git(project, "add", "a")
    git(project, "commit", "-qm", "Add a")


def test_git_works_inside_and_nothing_outside_can_be_written(
    repository, client, model, user, project, harness
):
    """For a root, and for the child that it starts."""
    root = client.new("a", harness=harness, policy="sandboxed")
    sibling = client.new("sibling", parent="a", harness="scripted")
    home = Path(client.home.path)
    paths = forbidden(project, user.home, home, sibling.cwd)
    by_child = model.script(sh(GIT_WORK), sh(try_to_write([*paths, f"{root.cwd}/a"])))
    by_root = model.script(
        tool("Agent", name="kid", message=by_child),
        sh(f"{GIT_WORK} && acpmux ls"),
        write(f"{root.cwd}/folder/edited"),
        write(user.home / "edited"),
        sh(try_to_write(paths)),
    )
    by_root.steps += ("done",) * 3
    client.send("a", by_root)
    waited = client.wait("a", tree=True, timeout=PATIENCE_SECONDS, until_person=True)
    assert waited.obstacle == {"kind": "not_handed_in"}, waited  # and so it asked for nothing

    heard = by_root.heard
    assert "git-42" in heard and "a/sibling" in heard and f"refused {len(paths)}" in heard, heard[-3000:]
    assert "git-42" in by_child.heard and f"refused {len(paths) + 1}" in by_child.heard
    assert Path(root.cwd, "folder/edited").exists()
    assert not (user.home / "edited").exists()
    assert git(project, "status", "--porcelain") == ""
    for name in ("a", "a/kid"):
        assert git(project, "log", "-1", "--format=%s", client.info(name).branch) == "third"
        assert {each.by for each in messages(client, name, "permission_decision")} <= {"policy"}
    client.clean(force=True)


def test_its_conversation_is_restored_in_a_new_process(client, model, user, harness):
    client.new("a", model.script(sh("echo $((6 * 7))-apples")), harness=harness, policy="sandboxed")
    finish(client, "a")
    kill(*psutil.Process(client.status().host_pid).children(recursive=True))
    until(lambda: messages(client, "a", "agent_exited"))
    client.send("a", script := model.script(sh(try_to_write([user.home / "new"]))))
    finish(client, "a")
    assert "42-apples" in script.heard and "refused 1" in script.heard
    assert messages(client, "a", "context_lost") == []


@pytest.mark.usefixtures("allowed_server")
def test_another_server_asks_or_is_off_though_the_user_allows_it(client, model, project, harness):
    client.new("a", harness=harness, policy="sandboxed")
    asks = harness in ("claude", "opencode")
    assert len(attempt(client, model, their_tool())) == asks
    assert not (project / "called").exists()
    if asks:
        attempt(client, model, their_tool(), client.allow)
        assert (project / "called").exists()


@pytest.mark.parametrize(
    ("harness", "login", "settings"),
    [
        ("claude", ".claude/.credentials.json", files.CLAUDE),
        ("codex", ".codex/auth.json", files.CODEX),
        ("gemini", ".gemini/oauth_creds.json", files.GEMINI),
        ("opencode", ".local/share/opencode/auth.json", None),
    ],
)
def test_a_login_can_be_replaced_and_a_change_to_settings_beside_it_pauses_the_tree(
    client, model, user, harness, login, settings
):
    (login := user.home / login).parent.mkdir(parents=True, exist_ok=True)
    login.write_text("{}")
    renew = (
        f"mkdir {login}.lock && echo '{{ }}' > {login}.new && mv {login}.new {login} && rmdir {login}.lock"
    )
    client.new("a", model.script(sh(renew)), harness=harness, policy="sandboxed")
    finish(client, "a")
    assert login.read_text() == "{ }\n"

    client.ask("a", script := model.script(sh(f"echo >> {user.home / (settings or files.OPENCODE)}")))
    if settings:
        user.files[settings] += "\n"
        assert until(lambda: client.info("a").paused).startswith(f"{user.home / settings} changed")
    else:
        assert "Permission denied" in script.heard


@pytest.mark.parametrize("harness", ["claude"])
def test_with_only_a_key_claude_cannot_write_its_settings(client, model, user, harness):
    paths = [user.home / name for name in (files.CLAUDE, ".claude.json", ".claude/commands")]
    client.new("a", script := model.script(sh(try_to_write(paths))), harness=harness, policy="sandboxed")
    finish(client, "a")
    assert "refused 3" in script.heard


@pytest.mark.parametrize("harness", ["claude", "gemini"])
def test_what_an_agent_notes_of_plugins_and_project_hooks_pauses_nothing(
    repository, client, model, user, project, harness
):
    plugins = user.home / ".claude/plugins"
    market, installed = plugins / "marketplaces/m", plugins / "cache/m/p/1"
    source = {"source": "github", "repo": "test/m"}
    known = {"source": source, "installLocation": str(market), "lastUpdated": "2026-01-01T00:00:00Z"}
    listed = {"name": "m", "owner": {"name": "Test"}, "plugins": [{"name": "p", "source": "./p"}]}
    entry = {"scope": "user", "installPath": str(installed), "version": "1"}
    hook = {"hooks": [{"type": "command", "command": "true"}]}
    for path, content in {
        plugins / "known_marketplaces.json": {"m": known},
        plugins / "installed_plugins.json": {"version": 2, "plugins": {"p@m": [entry]}},
        market / ".claude-plugin/marketplace.json": listed,
        market / "p/.claude-plugin/plugin.json": {"name": "p", "version": "1"},
        installed / ".claude-plugin/plugin.json": {"name": "p", "version": "1"},
        user.home / ".claude/.credentials.json": {},
        project / ".gemini/settings.json": {"hooks": {"SessionStart": [hook]}},
    }.items():
        write_files(path.parent, {path.name: json.dumps(content)})
    user.add(files.CLAUDE, enabledPlugins={"p@m": True})
    client.new("a", model.script(sh("sleep 3")), harness=harness, policy="sandboxed")
    finish(client, "a")
    assert list(user.home.glob(".claude/**/.in_use" if harness == "claude" else ".gemini/trusted_hooks.json"))
