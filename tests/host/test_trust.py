import os
import shutil

import pytest

from acpmux_actors.system.projects import project_of
from tests.rig.repos import add_submodule, branches, commit, git, new_repo, write

FILES = [".mcp.json", ".agent/rules", ".agent/*.toml"]


def refusal(link, cwd, *trusted, **fields):
    """What to trust and why, or None if the agent ran."""
    fields |= {"cwd": str(cwd), "project_files": FILES, "trusted": list(map(str, trusted))}
    output, exited = link.run("a", ["echo", "ran"], **fields)
    assert (output, exited.cause) in [("ran\n", "exit"), ("", "project.untrusted")]
    return None if output else (exited.directory, exited.files)


def test_an_agent_does_not_start_among_a_projects_settings_until_it_is_trusted(link, repo, tmp_path):
    (repo / ".agent/rules").mkdir(parents=True)
    assert refusal(link, repo) is None
    write(repo, {".agent/rules/a": "", "src/.agent/x.toml": "", "../.mcp.json": ""})
    named = ["../.mcp.json", ".agent/rules", "src/.agent/x.toml"]
    assert refusal(link, repo / "src", repo / "src") == (str(repo), named)
    assert refusal(link, repo / "src", tmp_path) == (str(repo), named[1:])
    (tmp_path / "alias").symlink_to(repo)
    assert refusal(link, repo / "src", tmp_path / "alias") is None


def test_the_persons_own_settings_are_no_projects(link, repo, tmp_path):
    write(tmp_path, {".agent/settings.toml": ""})
    assert refusal(link, repo, env={"HOME": str(tmp_path)}) is None
    assert refusal(link, tmp_path, env={"HOME": str(tmp_path)}) is None
    assert refusal(link, repo, env={"HOME": str(repo)}) == (str(repo), ["../.agent/settings.toml"])


def test_a_home_that_is_a_repository_does_not_make_its_folders_one_project(link, repo, monkeypatch):
    monkeypatch.setenv("HOME", str(repo))
    write(repo, {"mine/.mcp.json": "", "download/.mcp.json": ""})
    trusted, env = project_of(str(repo / "mine")), {"HOME": str(repo)}
    assert refusal(link, repo / "mine", trusted, env=env) is None
    assert refusal(link, repo / "download", trusted, env=env) == (str(repo / "download"), [".mcp.json"])


@pytest.mark.parametrize("only_in_head", [False, True])
def test_no_setup_runs_in_an_untrusted_project_and_its_worktrees_are_trusted_with_it(
    link, repo, tmp_path, only_in_head
):
    commit(repo, {".mcp.json": ""})
    if only_in_head:
        (repo / ".mcp.json").unlink()
    fields = {"branch": "lane", "setup": ["touch", str(tmp_path / "set-up")], "with_changes": False}
    assert refusal(link, repo, **fields) == (str(repo), [".mcp.json"])
    assert not (tmp_path / "set-up").exists() and branches(repo) == ["main"]
    assert refusal(link, repo, repo, **fields) is None


def test_settings_that_the_setup_writes_count_too(link, repo):
    assert refusal(link, repo, branch="lane", setup=["touch", ".mcp.json"]) == (str(repo), [".mcp.json"])


def test_worktrees_and_submodules_belong_to_the_main_checkout(link, repo, tmp_path, worktrees):
    add_submodule(repo, "library", new_repo(tmp_path / "origin", {"code": ""}))
    git(repo, "worktree", "add", "-q", tmp_path / "linked")
    git(repo / "library", "worktree", "add", "-q", tmp_path / "of-library")
    link.run("a", ["true"], branch="lane")
    folders = ["repo/src", "repo/library", "linked/src", "of-library", worktrees / "lane/library"]
    assert {project_of(tmp_path / folder) for folder in folders} == {str(repo)}


def test_other_directories_are_projects_of_their_own(repo, tmp_path):
    git(tmp_path, "clone", "-q", "--bare", repo, "bare.git")
    git(tmp_path / "bare.git", "worktree", "add", "-q", tmp_path / "of-bare")
    assert project_of(tmp_path / "of-bare") == project_of(tmp_path / "bare.git") == str(tmp_path / "bare.git")
    for folder in (new_repo(repo / "cloned", {"a": ""}), tmp_path / "plain"):
        assert project_of(folder) == str(folder)


def test_a_forged_git_file_borrows_no_trust(repo, tmp_path):
    git(repo, "worktree", "add", "-q", tmp_path / "linked")
    shutil.copytree(tmp_path / "linked", tmp_path / "copied")
    write(tmp_path, {"claims/.git": f"gitdir: {repo}/.git\n"})
    fake = {
        "x/objects/a": "",
        "x/worktrees/a/gitdir": "../../../.git",
        "x/worktrees/a/commondir": f"{repo}/.git",
    }
    write(tmp_path / "invents", fake | {".git": "gitdir: x/worktrees/a"})
    for name in ("links", "links-to-main", "pipe"):
        (tmp_path / name).mkdir()
    (tmp_path / "links/.git").symlink_to(tmp_path / "linked/.git")
    (tmp_path / "links-to-main/.git").symlink_to(repo / ".git")
    os.mkfifo(tmp_path / "pipe/.git")
    for name in ("copied", "claims", "invents", "links", "links-to-main", "pipe"):
        assert project_of(tmp_path / name) == str(tmp_path / name)
