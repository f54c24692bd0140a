"""Sessions in worktrees of a real repository."""

import shutil
import subprocess
from pathlib import Path

import psutil
import pytest

from acpmux_actors.core.errors import Refusal
from tests.rig.processes import kill
from tests.rig.waiting import until

COMMIT = "git commit -qam edited"


@pytest.fixture
def git(site):
    """Runs git in the project, a repository with one commit."""
    site.acpmux.env |= {"GIT_CONFIG_GLOBAL": "/dev/null", "GIT_CONFIG_NOSYSTEM": "1"}

    def git(*arguments):
        return subprocess.check_output(["git", *arguments], cwd=site.project, env=site.acpmux.env, text=True)

    git("init", "-q", "-b", "main")
    git("config", "user.name", "Test")
    git("config", "user.email", "test@example.invalid")
    (site.project / "file").write_text("original\n")
    git("add", "file")
    git("commit", "-qm", "first")
    return git


def branches(git):
    return set(git("branch", "--format=%(refname:short)").split())


def test_two_children_edit_one_file_and_the_parents_checkout_is_untouched(site, git):
    site.configure(worktreeSetup=["sh", "-c", "git branch --show-current >> installed"])
    orders = [f"spawn {name} sh echo {name} > file && {COMMIT}" for name in ("a", "b")]
    site.new("lead", "\n".join(orders), worktrees=True)
    assert site.client.wait("lead", tree=True).state == "done"

    spawned = [entry.result for entry in site.journal("lead", "result")]
    for name, result in zip("ab", spawned, strict=True):
        child = site.client.info(f"lead/{name}")
        assert (result.branch, result.cwd) == (child.branch, child.cwd)
        assert git("show", f"{child.branch}:file") == f"{name}\n"
        assert Path(child.cwd, "installed").read_text() == f"{child.branch}\n"
        assert child.branch in site.acpmux("tree").stdout
    assert (site.project / "file").read_text() == "original\n"
    assert git("status", "--porcelain", "--branch") == "## main\n"


def test_every_name_gets_a_flat_branch_of_its_own_from_its_parents_head(site, git):
    git("branch", "acpmux")
    a = site.new("a", worktree=True, worktrees=True)
    site.sh("a", f"echo by a > file && {COMMIT}")
    children = [site.new(name, parent="a", cwd=None) for name in ("b", "b..lock.", "x.lock")]
    twin = site.new("a-b", worktree=True)

    made = [each.branch for each in (a, *children, twin)]
    assert len(set(made)) == 5 and not any("/" in branch for branch in made)
    assert branches(git) == {"main", "acpmux", *made}
    assert [Path(each.cwd, "file").read_text() for each in (children[0], twin)] == ["by a\n", "original\n"]


def test_a_failing_setup_fails_the_start_with_its_output_and_leaves_nothing(site, git):
    site.configure(worktreeSetup=["sh", "-c", "touch litter; echo no lockfile; exit 7"])
    with pytest.raises(Refusal, match=r"worktreeSetup.*7") as refusal:
        site.new("solo", worktree=True)
    assert refusal.value.reason == "start.failed"
    until(lambda: branches(git) == {"main"})
    assert site.client.sessions() == [] and git("worktree", "list").count("\n") == 1


def test_removal_takes_a_worktree_only_if_it_holds_no_work(site, git):
    work = {
        "edited": "echo edited > file",
        "untracked": "touch new",
        "unmerged": f"echo unmerged > file && {COMMIT}",
        "merged": f"echo merged > file && {COMMIT}",
        "clean": "true",
    }
    site.new(
        "lead", "\n".join(f"spawn {name} sh {command}" for name, command in work.items()), worktrees=True
    )
    site.client.wait("lead", tree=True)
    lanes = {name: site.client.info(f"lead/{name}") for name in work}
    git("merge", "-q", lanes["merged"].branch)

    site.acpmux("session", "rm", "lead", "--tree")
    kept = ["edited", "untracked", "unmerged"]
    assert [name for name, lane in lanes.items() if Path(lane.cwd).exists()] == kept
    assert branches(git) == {"main", *(lanes[name].branch for name in kept)}
    assert Path(lanes["edited"].cwd, "file").read_text() == "edited\n"

    site.new("lead", worktrees=True)
    namesake = site.new("edited", parent="lead", cwd=None)
    assert Path(namesake.cwd, "file").read_text() == "merged\n"


def test_a_childs_commits_survive_the_removal_of_its_descendants_that_share_them(site, git):
    a = site.new("a", worktree=True, worktrees=True)
    site.sh("a", f"echo by a > file && {COMMIT}")
    commit = git("rev-parse", a.branch).strip()
    for name in ("b", "c"):
        site.new(name, parent="a", cwd=None)

    site.client.remove("a", tree=True)
    site.acpmux("daemon", "stop")
    assert git("branch", "--contains", commit)


@pytest.mark.parametrize("agent", ["running", "gone"])
def test_mail_to_a_child_whose_worktree_was_deleted_fails_with_the_cause(site, git, agent):
    site.new("lead", worktrees=True)
    lane = site.new("lane", parent="lead", cwd=None)
    site.client.ask("lead/lane", "echo ready")
    if agent == "gone":
        kill(psutil.Process(site.client.info("lead/lane").pid))
        until(lambda: site.client.info("lead/lane").pid is None)
    shutil.rmtree(lane.cwd)

    with pytest.raises(Refusal) as refusal:
        site.sh("lead/lane", "echo misplaced > file")
    assert lane.cwd in refusal.value.message
    assert git("status", "--porcelain") == ""


def test_uncommitted_edits_need_a_choice_which_the_tree_inherits(site, git):
    (site.project / "file").write_text("edited\n")
    for option in "worktree", "worktrees":
        with pytest.raises(Refusal, match="file") as refusal:
            site.new("solo", **{option: True})
        assert refusal.value.reason == "worktree.dirty"

    for name, choice, text in [("with", True, "edited\n"), ("without", False, "original\n")]:
        site.new(name, worktrees=True, with_changes=choice)
        assert Path(site.new("lane", parent=name, cwd=None).cwd, "file").read_text() == text
    assert git("status", "--porcelain") == " M file\n"


def test_removal_returns_once_it_is_finished_and_names_the_ignored_files_that_it_kept(site, git):
    (site.project / ".git/info/exclude").write_text("out\n")
    site.new("lead", worktrees=True)
    clean, results = (site.new(name, parent="lead", cwd=None) for name in ("clean", "results"))
    site.sh("lead/results", "mkdir out && echo 1 > out/results.csv")

    [kept] = site.client.remove("lead", tree=True).kept
    assert (kept.path, kept.reason) == (results.cwd, "it has ignored files (out/results.csv)")
    assert not Path(clean.cwd).exists() and Path(results.cwd, "out/results.csv").exists()
