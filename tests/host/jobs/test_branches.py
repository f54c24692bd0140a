import itertools
import shutil

import pytest

from acpmux_actors.host.worktrees.worktree import delete_branch
from acpmux_actors.protocol.jobs import Build, Built, Clean, FindStart, MergeInto, Move, Moved, Retire
from acpmux_actors.system.git import Git, GitError
from tests.host.jobs.project import RESULT, git_may_fail, head, tracked
from tests.rig.repos import branches, commit, git, write


def merge(project, **fields):
    return project.do(
        MergeInto(project.checkout, **{"target": "main", "commit": RESULT, "message": "M"} | fields)
    )


def clean(project, *worktrees, force=False, in_use=()):
    names = {f"acpmux-{name}": project.checkout for name in worktrees}
    cleaned = project.do(Clean(names, {RESULT: project.checkout}, ["acpmux-check"], None, force), in_use)
    return {kept.branch: kept.reason for kept in cleaned.kept}


def test_a_result_branch_gets_a_name_that_is_free(project):
    git(project.repo, "branch", "acpmux/fix")
    git(project.repo, "branch", "acpmux/fix-2/below")
    opened = project.do(FindStart(project.checkout, "fix", ""))
    assert (opened.branch, opened.commit, opened.target) == ("acpmux/fix-3", head(project.repo), "main")
    assert project.do(FindStart(project.checkout, "a..b.lock", "")).branch == "acpmux/a-.b-lock"
    with pytest.raises(GitError, match="has no commit"):
        project.do(FindStart(project.checkout, "fix", "1" * 40))


def test_each_change_is_one_merge_commit_that_outlives_a_gc(project):
    changes = [project.change(files) for files in ({"a": "1"}, {"a": "2"}, {"a": "1"}, {"b": "3"})]
    unrelated = git(project.repo, "commit-tree", "-m", "Root", f"{changes[0]}^{{tree}}").strip()
    built = project.build(*changes, unrelated, project.tip)
    outcomes = ["merged", "conflict", "contained", "merged", "conflict", "contained"]
    assert [each.outcome for each in built.merges] == outcomes
    assert [each.files for each in built.merges[:4]] == [["a"], ["a"], [], ["b"]]
    project.build(changes[1])
    git(project.repo, "gc", "-q", "--prune=now")
    log = git(project.repo, "log", "--first-parent", "--format=%P", f"{project.tip}..{built.commit}")
    assert [line.split()[1] for line in log.splitlines()] == [changes[3], changes[0]]
    assert built.content == head(project.repo, f"{built.commit}^{{tree}}")
    assert project.do(Build(project.checkout, RESULT, changes[0], [])) == Built(project.tip)
    with pytest.raises(GitError, match="1111"):
        project.build("1" * 40)


def test_a_branch_moves_only_from_where_it_was_and_while_nobody_has_it(project):
    def move(old, new):
        return project.do(Move(project.checkout, RESULT, old, new))

    start = head(project.repo)
    assert move(start, start) == Moved("")
    assert move("", start) == Moved(start) == move("", start)
    new = project.change({"a": "1"})
    assert move("", new) == Moved(start) == move("2" * 40, new)
    git(project.repo, "switch", "-q", RESULT)
    assert move(start, new) == Moved(start, project.checkout) == move(start, start)
    git(project.repo, "bisect", "start")
    git(project.repo, "checkout", "-q", "--detach")
    assert move(start, new) == Moved(start, project.checkout)
    git(project.repo, "bisect", "reset", "main")
    write(project.repo, {f".git/refs/heads/{RESULT}.lock": ""})
    assert move(start, new) == Moved(new) == move(start, new)


def test_a_merge_fast_forwards_and_keeps_unrelated_edits(project):
    commit(project.repo, {"c": "c"})
    tip = project.land({"a": "landed", "d/e": "new"})
    write(project.repo, {"b": "staged", "c": "edited", "notes": ""})
    git(project.repo, "add", "b")
    assert merge(project, is_checked=True).target_at == tip == head(project.repo)
    assert git(project.repo, "status", "-s") == "M  b\n M c\n?? notes\n"
    assert merge(project).outcome == "contained"


@pytest.mark.parametrize("script", ["status", "add -A", "update-index --assume-unchanged a"])
def test_a_merge_overwrites_nothing_that_is_not_committed(project, script):
    project.land({"a": "landed", "b": "landed", "x.log": "landed", "d/e": "landed"})
    write(project.repo, dict.fromkeys(["a", "x.log", "d"], "the person's"))
    git(project.repo, *script.split())
    before = git(project.repo, "status", "-s"), head(project.repo)
    assert (merge(project).outcome, merge(project).files) == ("in_the_way", ["a", "d", "x.log"])
    assert (git(project.repo, "status", "-s"), head(project.repo)) == before


def test_edits_that_the_tree_began_with_are_replaced(project):
    write(project.repo, {"a": "begun", "new": "begun"})
    git(project.repo, "add", "a")
    start = project.do(FindStart(project.checkout, "fix", "", with_changes=True)).commit
    project.do(Move(project.checkout, RESULT, "", start))
    project.land({"a": "finished", "new": "finished"})
    assert merge(project).files == ["a", "new"]
    assert merge(project, start=start).outcome == "merged"
    assert git(project.repo, "status", "-s") == "" and (project.repo / "new").read_text() == "finished"


def test_a_target_that_has_moved_is_merged_only_if_that_needs_no_check(project):
    project.land({"a": "landed"})
    commit(project.repo, {"b": "moved"})
    assert merge(project, is_checked=True).outcome == "diverged"
    assert merge(project, commit=project.change({"b": "other"})).files == ["b"]
    assert merge(project).outcome == "merged" and head(project.repo, "HEAD^2") == project.tip


@pytest.mark.parametrize("drop", ["reset -q --hard HEAD~", "rm -q secret; commit -q --amend --no-edit"])
def test_a_merge_does_not_bring_back_what_the_target_has_dropped(project, drop):
    commit(project.repo, {"secret": "oops", "b": "wanted"})
    start, _ = project.tip, project.land({"a": "landed"})
    for command in drop.split("; "):
        git(project.repo, *command.split())
    with pytest.raises(GitError, match=r"bring back .* --force"):
        merge(project, start=start)
    assert not (project.repo / "secret").exists()
    assert merge(project, start=start, may_restore=True).outcome == "merged"


def test_a_target_that_was_rewritten_with_nothing_dropped_is_merged(project):
    commit(project.repo, {"b": "wanted"})
    start, _ = project.tip, project.land({"a": "landed"})
    git(project.repo, "commit", "-q", "--amend", "-m", "Reworded")
    commit(project.repo, {"b": "moved on"})
    assert merge(project, start=start, is_checked=True).outcome == "diverged"


def test_a_merge_goes_to_whichever_checkout_has_the_target(project, tmp_path):
    tip = project.land({"a": "landed"})
    git(project.repo, "switch", "-qc", "other")
    assert merge(project).target_at == tip and (project.repo / "a").read_text() == "a\n"
    git(project.repo, "worktree", "add", "-q", tmp_path / "linked", "main")
    project.land({"a": "again"})
    assert merge(project).outcome == "merged" and (tmp_path / "linked/a").read_text() == "again"
    commit(project.repo, {"c": ""})
    git_may_fail(project.repo, "rebase", "--exec=false", "HEAD~")
    with pytest.raises(GitError, match="a rebase is under way"):
        merge(project, target="other")


def test_the_persons_own_lock_is_respected(project):
    project.land({"a": "landed"})
    write(project.repo, {".git/index.lock": ""})
    for _ in range(2):
        with pytest.raises(OSError, match="another git"):
            merge(project)


@pytest.mark.parametrize("rejoins", [True, False])
def test_squashing_twice_gives_two_commits(project, rejoins):
    for text in "12":
        project.land({"a": text})
        merged = merge(project, squash=True, is_checked=True)
        assert (project.repo / "a").read_text() == text
        assert merge(project, squash=True, is_checked=True).rejoined
        if rejoins:
            project.do(Move(project.checkout, RESULT, project.tip, merged.rejoined))
    assert git(project.repo, "log", "--format=%s").split() == ["M", "M", "Change"]
    assert clean(project) == {} and branches(project.repo) == ["main"]


def test_a_merge_that_is_cut_short_anywhere_is_finished_by_its_repeat(project):
    write(project.repo, {"b": "the person's"})
    for calls in itertools.count():
        tip = project.land({"a": f"landed {calls}", f"new{calls}": "landed"})
        was_killed = project.is_killed_in(MergeInto(project.checkout, "main", RESULT, "M"), calls)
        if (project.repo / ".git/index.lock").exists():
            write(project.repo, {"a": "land"})
        assert merge(project).target_at == tip == head(project.repo)
        assert git(project.repo, "status", "-s") == " M b\n"
        if not was_killed:
            break


@pytest.mark.parametrize("how", ["merge", "merge --squash", "cherry-pick"])
def test_what_is_merged_in_any_way_goes_even_after_the_branch_has_moved_on(project, how):
    lane = project.worktree("x", {"a": "work\n"})
    change = project.finish(lane).changes.head
    assert clean(project, "x") == {"acpmux-x": "it has unmerged commits"}
    project.land(change)
    project.check("true")
    assert clean(project, "x") == {RESULT: "it has unmerged commits"}
    commit(project.repo, {"b": "moved"})
    git(project.repo, *how.split(), change if how == "cherry-pick" else RESULT)
    commit(project.repo, {"c": ""})
    commit(project.repo, {"a": "moved on\n"})
    assert clean(project, "x") == {}
    assert git(project.repo, "for-each-ref", "--format=%(refname)") == "refs/heads/main\n"
    assert len(git(project.repo, "worktree", "list").splitlines()) == 1
    assert not list(project.repo.parent.glob("home/*/*"))


def test_force_spares_only_what_somebody_is_using(project):
    for name in ("edited", "gone", "used"):
        commit(lane := project.worktree(name), {"a": name})
        write(lane, {"x.log": ""})
    shutil.rmtree(lane.parent / "acpmux-gone")
    git(project.repo, "switch", "-q", RESULT)
    assert (
        clean(project, "edited", "gone")["acpmux-edited"] == "it has unmerged commits; ignored files (x.log)"
    )
    assert clean(project, "edited", "gone", "used", force=True, in_use=["acpmux-used"]) == {
        "acpmux-used": "an agent still works in it",
        RESULT: f"it is checked out in {project.repo}",
    }
    assert branches(project.repo) == ["acpmux-used", RESULT, "main"]


def test_what_a_git_leaves_that_is_killed_as_it_deletes_a_branch_is_cleared_away(project, tmp_path):
    project.worktree("x")
    left = [project.repo / ".git" / name for name in ("packed-refs.lock", "packed-refs.new")]
    dies = f'case "$*" in *"branch -D"*) touch {left[0]} {left[1]}; kill -9 $$;; esac'
    (wrapper := tmp_path / "git").write_text(f'#!/bin/sh\n{dies}\nexec {shutil.which("git")} "$@"\n')
    wrapper.chmod(0o755)
    env = project.env | {"PATH": f"{tmp_path}:{project.env['PATH']}"}
    with pytest.raises(GitError, match="exit code -9"):
        delete_branch(Git(project.checkout, env), "acpmux-x")
    assert project.do(Retire("acpmux-x")).removed == ["acpmux-x"]
    assert branches(project.repo) == [RESULT, "main"] and not any(each.exists() for each in left)


def test_a_retired_worktree_is_made_again_from_the_tip_however_its_removal_was_cut_short(project):
    for calls in itertools.count():
        project.land(project.finish(lane := project.worktree("x", {f"new{calls}": ""})).changes.head)
        assert len(tracked(lane)) == 4 + calls
        was_killed = project.is_killed_in(Retire("acpmux-x"), calls)
        assert project.do(Retire("acpmux-x")).removed == ["acpmux-x"]
        assert branches(project.repo) == [RESULT, "main"] and not list(lane.parent.iterdir())
        if not was_killed:
            break
