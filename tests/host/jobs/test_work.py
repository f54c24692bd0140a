import itertools
import subprocess
from pathlib import Path

import pytest

from acpmux_actors.protocol.jobs import Conflict, Inspect, Retire, UpdateWorktree, WorktreeUpdated
from acpmux_actors.system.git import GitError
from tests.host.jobs.project import Project, git_may_fail, head, tracked
from tests.rig.repos import PLAIN, add_submodule, commit, git, new_repo, write

LITTER = ["x.log", "p/__pycache__/m.pyc", "node_modules/m/i.js", "v/pyvenv.cfg", "v/x", "p.egg-info/x"]


@pytest.mark.parametrize("agent_runs", [[], [["add", "-A"]], [["add", "-A"], ["commit", "-qm", "Mine"]]])
def test_a_commit_has_the_work_and_no_cache_or_given_file(project, agent_runs):
    write(project.repo, {"CLAUDE.local.md": "settings"})
    lane = project.worktree("x", dict.fromkeys(LITTER, ""), setup="echo 1 > made; echo 1 > edited")
    assert project.do(Inspect(str(lane), project.tip)).unlanded == []
    write(lane, {"a": "new\nlines\n", "edited": "2\n"})
    (lane / "b").unlink()
    assert project.do(Inspect(str(lane), project.tip)).changes.uncommitted == ["a", "b", "edited"]
    for arguments in agent_runs:
        git(lane, *arguments)
    done = project.finish(lane)
    assert tracked(lane) == [".gitignore", "a", "edited"] and done.changes.head == head(lane)
    assert (done.unlanded, done.changes.added, done.changes.removed) == (["a", "b", "edited"], 3, 2)
    assert project.finish(lane) == done == project.do(Inspect(str(lane), project.tip))
    assert all((lane / name).exists() for name in LITTER)


def test_a_tracked_file_that_only_the_setup_edited_is_no_work(project):
    lane = project.worktree("x", setup="echo locked > a")
    assert project.finish(lane).changes.head == project.tip
    project.land({"a": "landed\n"})
    project.update(lane)
    assert (lane / "a").read_text() == "landed\n"


@pytest.mark.parametrize("mark", ["--assume-unchanged", "--skip-worktree"])
def test_an_edit_that_git_is_told_to_overlook_is_work_unless_the_setup_made_it(project, mark):
    setup = f"git update-index {mark} a b; echo local > b"
    lane = project.worktree("x", {"a": "hidden\n"}, setup=setup)
    assert [kept.reason for kept in project.do(Retire("acpmux-x")).kept] == ["it has uncommitted changes (a)"]
    assert git(lane, "status", "--porcelain") == ""
    assert project.finish(lane).unlanded == ["a"]
    assert git(lane, "show", "HEAD:a", "HEAD:b") == "hidden\nb\n"
    assert git(lane, "status", "--porcelain") == ""
    project.land({"b": "landed\n"})
    project.update(lane, merge=True)
    assert (lane / "b").read_text() == "landed\n"
    project.worktree("y", setup=setup)
    assert project.do(Retire("acpmux-y")).removed == ["acpmux-y"]


def test_a_file_that_a_sparse_checkout_leaves_out_is_not_deleted(project):
    git(lane := project.worktree("x", {"a": "work"}), "sparse-checkout", "set", "--no-cone", "/a")
    assert not (lane / "b").exists() and project.finish(lane).unlanded == ["a"]


def test_a_stash_is_named_so_that_a_later_one_of_the_persons_is_not_taken_for_it(project):
    git(lane := project.worktree("x", {"a": "work"}), "stash")
    with pytest.raises(GitError) as error:
        project.finish(lane)
    write(project.repo, {"b": "the person's"})
    git(project.repo, "stash")
    command = str(error.value).split("`")[1]
    assert subprocess.check_output(command, shell=True, cwd=lane, env=project.env).startswith(b"stash@{1} ")


def test_no_hook_runs_and_nothing_is_signed(project):
    for hook in ("pre-commit", "commit-msg", "post-merge", "reference-transaction", "post-index-change"):
        write(project.repo, {f".git/hooks/{hook}": "#!/bin/sh\nexit 1\n"})
    lane, tip = project.worktree("x", {"a": "new"}), project.tip
    for hook in (project.repo / ".git/hooks").iterdir():
        hook.chmod(0o700)
    git(project.repo, "config", "commit.gpgSign", "true")
    git(project.repo, "config", "gpg.program", "false")
    assert project.land(project.finish(lane).changes.head) != tip


@pytest.mark.parametrize("switch", [["-c", "feature"], ["--detach"]])
def test_work_on_another_branch_or_none_comes_to_its_own(project, switch):
    git(lane := project.worktree("x"), "switch", "-q", *switch)
    commit(lane, {"a": "1"})
    write(lane, {"b": "2"})
    assert project.finish(lane).unlanded == ["a", "b"]
    assert git(lane, "status", "-sb") == "## acpmux-x\n"


@pytest.mark.parametrize(
    ("script", "remedy"),
    [
        ("commit -am1; switch -c other HEAD~", "git merge acpmux-x"),
        ("switch -c other; commit -am1; switch -", "git merge other"),
        ("stash", "git stash list"),
        ("commit -am1; rebase --exec=false HEAD~", "git rebase --continue"),
        ("init inner", "Delete inner/.git"),
        ("clone . inner; add inner", "Delete inner/.git"),
    ],
)
def test_work_that_would_be_left_out_is_an_error_with_its_remedy(project, script, remedy):
    lane = project.worktree("x", {"a": "work"})
    for command in script.split("; "):
        git_may_fail(lane, *command.split())
    before = head(lane)
    with pytest.raises(GitError) as error:
        project.finish(lane)
    project.land({"b": "landed"})
    assert remedy in str(error.value)
    project.update(lane)
    assert head(lane) == before


def test_submodules_follow_the_tip_and_edits_in_them_are_not_dropped(project, tmp_path):
    add_submodule(project.repo, "lib", new_repo(tmp_path / "origin", {"code": "1"}))
    lane = project.worktree("x", {"lib/code": "edited"})
    with pytest.raises(GitError, match="submodule lib has uncommitted"):
        project.finish(lane)
    commit(lane / "lib", {})
    with pytest.raises(GitError, match="exist only here"):
        project.finish(lane)
    git(lane / "lib", "reset", "-q", "--hard", "HEAD~")
    git(lane, "reset", "-q")
    assert project.check("cat lib/code").output == "1"
    commit(project.repo / "lib", {"code": "2"})
    commit(project.repo, {})
    project.land(head(project.repo))
    project.update(lane)
    assert (lane / "lib/code").read_text() == "2"
    assert project.check("cat lib/code; touch lib/x; echo 3 > lib/code").output == "2"
    assert project.check("cat lib/*").output == "2"
    project.land({"lib": None})
    project.update(lane)
    assert project.finish(lane).unlanded == []


def test_a_worktree_that_is_at_the_tip_is_not_searched_for_work(project):
    lane = project.worktree("x")
    assert not project.is_killed_in(UpdateWorktree(lane.name, project.tip), calls=2)


def test_only_a_worktree_with_nothing_unlanded_moves_unless_it_merges(project):
    idle, busy = project.worktree("idle", {"x.log": ""}), project.worktree("busy", {"a": "mine\n"})
    start, tip = project.tip, project.land({"b": None, "b/c": "1\n2\n"})
    assert project.update(idle) == WorktreeUpdated() and head(idle) == tip
    assert project.update(busy) == WorktreeUpdated() and head(busy) == start
    assert project.update(busy, merge=True) == WorktreeUpdated() == project.update(busy)
    assert (busy / "a").read_text() + (busy / "b/c").read_text() == "mine\n1\n2\n"
    for base in (start, tip):
        changes = project.do(Inspect(str(busy), base)).changes
        assert (changes.commits, changes.added, changes.removed, changes.uncommitted) == (1, 1, 1, [])


@pytest.mark.parametrize(("own", "landed"), [("x.log", "x.log"), ("x.log", "x.log/y"), ("d/x.log", "d")])
def test_moving_overwrites_no_ignored_file(project, own, landed):
    lane = project.worktree("x", {own: "results"})
    project.land({landed: "landed"})
    assert project.update(lane) == WorktreeUpdated()
    with pytest.raises(GitError, match=own):
        project.update(lane, merge=True)
    assert (lane / own).read_text() == "results"


@pytest.fixture
def conflicted(project):
    project.land({"doc": "<<<<<<< HEAD\n=======\n>>>>>>> x\n\nend\n"})
    lane = project.worktree("x", {"a": "mine\n", "doc": "<<<<<<< HEAD\n=======\n>>>>>>> x\n\nmine\n"})
    project.land({"a": "theirs\n", "doc": "<<<<<<< HEAD\n=======\n>>>>>>> x\n\ntheirs\n"})
    both = WorktreeUpdated([Conflict("a", True), Conflict("doc", True)])
    assert project.update(lane, merge=True) == both == project.update(lane, merge=True)
    return lane


@pytest.mark.parametrize("script", ["status", "add -A", "commit -am1", "reset"])
def test_markers_that_are_left_are_found_whatever_the_agent_did(project, conflicted, script):
    write(conflicted, {"doc": "<<<<<<< HEAD\n=======\n>>>>>>> x\n\nboth\n"})
    git(conflicted, *script.split())
    before = head(conflicted)
    assert project.finish(conflicted, a="file").unresolved == [Conflict("a", True)]
    assert head(conflicted) == before
    write(conflicted, {"a": "both\n"})
    done = project.finish(conflicted)
    assert done.unresolved == [] and git(conflicted, "status", "-s") == ""
    assert project.build(done.changes.head).merges[0].outcome == (
        "conflict" if script == "reset" else "merged"
    )


def test_an_aborted_merge_resolves_nothing(project, conflicted):
    git(conflicted, "merge", "--abort")
    assert project.build(project.finish(conflicted).changes.head).merges[0].files == ["a", "doc"]
    assert len(project.update(conflicted, merge=True).conflicts) == 2


def test_the_agents_own_unfinished_merge_is_concluded_once_it_is_resolved(project):
    commit(lane := project.worktree("x"), {"a": "mine\n"})
    git_may_fail(lane, "merge", other := project.change({"a": "other\n"}))
    git(lane, "add", "a")
    assert project.finish(lane).unresolved == [Conflict("a", True)]
    write(lane, {"a": "both\n"})
    assert head(lane, project.finish(lane).changes.head + "^2") == other


@pytest.mark.parametrize(
    ("side", "left"), [("mine", ["\0mine", "edited"]), ("theirs", ["\0theirs"]), ("file", ["own", "edited"])]
)
def test_a_conflict_without_markers_needs_a_choice(project, side, left):
    lane = project.worktree("x", {"a": "\0mine", "b": "edited"})
    project.land({"a": "\0theirs", "b": None})
    binary, deleted = project.update(lane, merge=True).conflicts
    copies = [Path(each).read_text() for each in (binary.mine, binary.theirs, deleted.mine)]
    assert (copies, deleted.theirs, binary.has_markers) == (["\0mine", "\0theirs", "edited"], "", False)
    write(lane, {"a": "own"})
    git(lane, "add", "-A")
    assert project.finish(lane, a=side).unresolved == [deleted]
    project.land(project.finish(lane, a=side, b=side).changes.head)
    assert [git(lane, "show", f"{project.tip}:{name}") for name in tracked(lane)[1:]] == left
    assert git(lane, "status", "-s") == ""


def test_two_renames_of_one_file_need_a_choice(project):
    git(lane := project.worktree("x"), "mv", "a", "mine")
    project.land({"a": None, "theirs": "a\n"})
    assert [each.path for each in project.update(lane, merge=True).conflicts] == ["mine", "theirs"]
    project.finish(lane, mine="theirs", theirs="theirs")
    assert tracked(lane) == [".gitignore", "b", "theirs"]


@pytest.mark.parametrize("driver", ["ours", "union"])
def test_no_setting_resolves_a_conflict(project, driver):
    commit(project.repo, {".gitattributes": f"a merge={driver}\n"})
    settings = {"merge.ours.driver": "true", "merge.default": "ours", "pull.twohead": "ours"}
    for name, value in (settings | {"rerere.enabled": "true"}).items():
        git(project.repo, "config", name, value)
    mine = project.finish(lane := project.worktree("x", {"a": "mine\n", "b": "mine\n"})).changes.head
    project.land({"a": "theirs\n", "b": "theirs\n"})
    assert project.build(mine).merges[0].files == ["a", "b"]
    assert project.update(lane, merge=True).conflicts == [Conflict("a", True), Conflict("b", True)]


@pytest.mark.parametrize("theirs", ["a", "c"])
def test_a_merge_that_is_cut_short_anywhere_is_finished_by_its_repeat(project, theirs):
    start, tip = project.tip, project.land({theirs: "theirs\n", "b": None, "new": "landed\n"})
    for calls in itertools.count():
        lane = project.worktree(f"x{calls}", {"a": "mine\n"}, start=start)
        was_killed = project.is_killed_in(job := UpdateWorktree(lane.name, tip, merge=True), calls)
        assert project.do(job) == WorktreeUpdated([Conflict("a", True)] if theirs == "a" else [])
        assert "mine" in (lane / "a").read_text() and "theirs" in (lane / theirs).read_text()
        write(lane, {"a": "both\n"})
        project.is_killed_in(Inspect(str(lane), tip, "Summary"), calls)
        assert project.finish(lane).unlanded == ["a"]
        assert git(lane, "rev-list", "--count", "--merges", f"{tip}..") == "1\n"
        if not was_killed:
            break


def test_a_worktree_starts_where_it_is_told_and_only_where_git_could_commit(project):
    write(project.repo, {"a": "the person's edit"})
    start = project.change({"c": ""})
    assert project.spawn("x", start=start).commit == start == project.spawn("x").commit
    other = Project(project.repo.parent / "other")
    other.env = PLAIN
    git(other.repo, "config", "user.useConfigOnly", "true")
    with pytest.raises(GitError, match=r"git config --global user\.name"):
        other.spawn("x", needs_identity=True)
    assert not Path(other.home.file("worktrees")).exists()
