"""What must be decided before a session is created: trust, and uncommitted edits."""

import os
import sys
from pathlib import Path

import pytest

from tests.cli.projects import SETTINGS, make_project
from tests.cli.watching import terminal

QUESTION = "Do not start: "


@pytest.fixture
def config():
    """The scripted agent, under the name of one that reads a project's settings."""
    argv = [sys.executable, "-m", "acpmux_actors.harness.agent"]
    return {
        "defaultHarness": "scripted",
        "harnesses": {"claude": {"argv": argv}, "odd": {"argv": ["env", *argv]}},
    }


@pytest.fixture
def untrusted(acpmux, tmp_path):
    acpmux.cwd = make_project(tmp_path / "project", has_settings=True)
    return acpmux.cwd


@pytest.fixture
def edited(acpmux, tmp_path):
    acpmux.cwd = make_project(tmp_path / "project", is_edited=True)
    return acpmux.cwd


def test_with_no_terminal_an_untrusted_project_is_refused_until_it_is_trusted(acpmux, untrusted):
    said = acpmux("run", "-m", "claude", "hi", code=5).stderr
    assert SETTINGS in said
    assert f"acpmux trust {untrusted}" in said
    (untrusted / "inner").mkdir()
    assert acpmux("trust", "inner").stdout == f"trusted: {untrusted}\n"
    assert acpmux("trust", "--list").stdout == f"{untrusted}\n"
    acpmux("run", "-m", "claude", "hi")
    acpmux("run", "-m", "claude", "--ephemeral", "hi")
    assert acpmux.json("trust", "--revoke") == {"directories": []}
    acpmux("run", "-m", "claude", "--ephemeral", "hi", code=5)


def test_a_missing_directory_is_trusted_only_if_another_machine_may_have_it(acpmux, home, tmp_path):
    typo = str(tmp_path / "porject")
    assert "does not exist" in acpmux("trust", typo, code=2).stderr
    assert acpmux.json("trust", "--list") == {"directories": []}
    (home / "config.json").write_text('{"hosts": {"far": {"argv": ["false"]}}}')
    assert acpmux.json("trust", typo) == {"directories": [typo]}


@pytest.mark.parametrize("command", ["new -m claude", "session fork lead"])
def test_a_terminal_asks_for_trust_and_enter_declines(acpmux, client, untrusted, command):
    client.trust(untrusted)
    client.new("lead", harness="claude", cwd=untrusted)
    client.revoke_trust(untrusted)
    for keys, code, trusted in ("\n", 1, []), ("y\n", 0, [str(untrusted)]):
        with terminal(acpmux, *command.split()) as screen:
            assert SETTINGS in screen.expect(QUESTION)
            screen.type(keys)
            assert screen.exit_code() == code
        assert (client.trusted(), len(client.sessions())) == (trusted, 1 + len(trusted))


def test_trust_given_in_an_ephemeral_run_lasts_and_starts_no_other_daemon(acpmux, client, home, untrusted):
    with terminal(acpmux, "run", "-m", "claude", "--ephemeral", "hi") as screen:
        screen.expect(QUESTION)
        screen.type("y\n")
        assert screen.exit_code() == 0
    assert sorted(os.listdir(home)) == ["config.json", "trusted.json"]
    assert client.trusted() == [str(untrusted)]


def test_a_session_whose_trust_was_revoked_needs_the_person(acpmux, client, untrusted):
    acpmux("trust")
    acpmux("new", "-n", "lead", "-m", "claude")
    acpmux("trust", "--revoke")
    acpmux("daemon", "stop")
    client.send("lead", "hi")
    remedy = f"run `acpmux trust {untrusted}`, then go on with `acpmux session resume lead"
    assert remedy in acpmux("wait", "lead", code=5).stderr
    assert remedy in acpmux("tree").stdout


def test_with_no_terminal_edits_need_a_choice(acpmux, edited):
    assert "a.txt" in acpmux("new", "--worktree", code=1).stderr
    for option, content in ("--with-changes", "edited\n"), ("--from-head", "committed\n"):
        assert Path(acpmux.json("new", "--worktree", option)["cwd"], "a.txt").read_text() == content


@pytest.mark.parametrize(("keys", "content"), [("\n", "edited\n"), ("h\n", "committed\n")])
@pytest.mark.parametrize("option", ["--worktree", "--worktrees"])
def test_a_terminal_offers_the_edits_and_the_tree_inherits_the_choice(
    acpmux, client, edited, option, keys, content
):
    with terminal(acpmux, "new", "-n", "lead", option) as screen:
        assert "a.txt" in screen.expect(QUESTION)
        screen.type(keys)
        assert screen.exit_code() == 0
    child = client.new("lane", parent="lead", worktree=True)
    assert Path(child.cwd, "a.txt").read_text() == content


def test_with_no_terminal_worktrees_are_refused_at_the_start(acpmux, client, edited):
    said = acpmux("run", "--worktrees", "spawn a echo hi", code=1).stderr
    assert ("a.txt" in said, "--with-changes" in said, client.sessions()) == (True, True, [])
    acpmux("run", "-n", "lead", "--worktrees", "--with-changes", "spawn a echo hi")
    assert Path(client.info("lead/a").cwd, "a.txt").read_text() == "edited\n"


def test_a_child_can_do_without_a_worktree(acpmux, edited):
    acpmux("new", "-n", "lead", "--worktrees", "--from-head")
    assert acpmux.json("new", "--parent", "lead", "--no-worktree")["cwd"] == str(edited)


def test_notes_and_kept_worktrees_are_named(acpmux, client, edited):
    (edited / "draft.txt").write_text("new")
    assert "draft.txt" in acpmux("new", "-n", "lead", "--worktree", "--from-head").stderr
    worktree = Path(client.info("lead").cwd)
    (worktree / "a.txt").write_text("work")
    assert f"kept {worktree} (lead, branch " in acpmux("session", "rm", "lead").stdout
