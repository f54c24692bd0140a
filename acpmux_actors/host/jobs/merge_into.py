"""MergeInto: the only job that changes a branch or a file of the person's."""

import os

from acpmux_actors.host.worktrees import branches, changes, locks, status
from acpmux_actors.host.worktrees.merging import Merger, MergeResult
from acpmux_actors.host.worktrees.switching import Switch
from acpmux_actors.protocol.jobs import MOST_FILES, MergedInto, MergeInto
from acpmux_actors.system.git import Git, GitError


def merge_into(git: Git, job: MergeInto) -> MergedInto:
    if not (target := job.target or branches.current(git)):
        _require_rest(git)
        raise GitError(f"{git.folder} is on no branch; switch to the one to merge into")
    with locks.taking_turns(git.repository()):
        old, folder = branches.find(git, target)
    if not old:
        raise GitError(f"the branch {target} does not exist any more; make it again with `git branch`")
    if not (commit := git.commit_of(f"refs/heads/{job.commit}") or git.commit_of(job.commit)):
        raise GitError(f"the repository at {git.folder} has no commit or branch {job.commit}")
    if git.is_ancestor(commit, old):
        return MergedInto("contained", target, old)
    is_behind, squashed = git.is_ancestor(old, commit), _earlier_squash(git, old, commit)
    tree = git.tree_of(commit)
    merged = _merge(git, old, commit, squashed)
    if merged.is_clean and merged.tree == git.tree_of(old):
        rejoined = (
            _rejoin(git, commit, old, target) if job.squash and not is_behind and merged.tree == tree else ""
        )
        return MergedInto("contained", target, old, rejoined=rejoined)
    if job.reviewed not in ("", commit) and not _is_as_reviewed(git, old, merged, job.reviewed):
        return MergedInto("changed", target, old, commit=commit)
    if job.target and job.start and not job.may_restore:
        _require_start(git, job.start, target, old, commit)
    if job.is_checked and not is_behind and squashed != old:
        return MergedInto("diverged", target, old)
    if not merged.is_clean:
        return MergedInto("conflict", target, old, list(merged.conflicts)[:MOST_FILES])
    if is_behind and not job.squash:
        new = commit
    else:
        new = git.commit(merged.tree, [old] if job.squash else [old, commit], job.message)
    if in_the_way := _advance(git.at(folder) if folder else git, bool(folder), target, old, new, job.start):
        return MergedInto("in_the_way", target, old, in_the_way[:MOST_FILES])
    return MergedInto("merged", target, new, rejoined=_rejoin(git, commit, new, target) if job.squash else "")


def _merge(git: Git, target: str, commit: str, squashed: str) -> MergeResult:
    theirs = git.commit(git.tree_of(commit), [commit, squashed], "After a squash") if squashed else commit
    return Merger(git).merge(target, theirs)


def _is_as_reviewed(git: Git, target: str, merged: MergeResult, reviewed: str) -> bool:
    """By content, since a result moves on when it takes in the person's own commits."""
    if not (commit := git.commit_of(reviewed)):
        return False
    return _merge(git, target, commit, _earlier_squash(git, target, commit)).tree == merged.tree


def _require_start(git: Git, start: str, target: str, old: str, commit: str) -> None:
    """A merge would undo a reset or an amend that took something out of the commits it started from."""
    if not (shared := git.merge_base(old, commit)) or not git.is_ancestor(shared, start):
        return  # the result has taken in the target since
    dropped = changes.commits(git, start, "--not", old)
    if dropped and not Merger(git).is_merged(dropped[0], old):
        newest = git("log", "--max-count=1", "--format=%h (%s)", dropped[0], "--")
        raise GitError(
            f"it started from {newest}, and would bring back changes up to that commit that {target} no "
            "longer has. If that is as it should be, add --force. Otherwise take only the commits that you "
            "want, with `git cherry-pick -m 1 COMMIT`."
        )


def _earlier_squash(git: Git, target: str, commit: str) -> str:
    """The newest commit of the target's own that has the very content of one that is being merged."""
    rows = [
        row.split()
        for row in git("log", "--left-right", "--format=%m %T %H", f"{target}...{commit}", "--").splitlines()
    ]
    theirs = {tree for side, tree, _ in rows if side == ">"}
    return next((each for side, tree, each in rows if side == "<" and tree in theirs), "")


def _rejoin(git: Git, commit: str, squash: str, target: str) -> str:
    return git.commit(git.tree_of(squash), [commit, squash], f"Count the squash into {target} as merged")


def _require_rest(git: Git) -> None:
    operation = status.operation_under_way(git.git_dir())
    if operation := operation or ("merge" if os.path.exists(f"{git.git_dir()}/MERGE_HEAD") else ""):
        raise GitError(
            f"a {operation} is under way in {git.folder}; end it with {status.how_to_end(operation)}"
        )


def _advance(git: Git, has_files: bool, target: str, old: str, new: str, start: str) -> list[str]:
    """The files change before the branch does, so a repeat finds the same job. Returns those in the way."""
    ref = f"refs/heads/{target}"
    files, note = [f"{git.repository()}/{ref}"], f"{git.repository()}/acpmux-merging-{old}"
    if has_files:
        _require_rest(git)
        if git.entries("ls-files", "--unmerged"):
            raise GitError(
                f"{git.folder} has conflicts that are not resolved; resolve them, and `git add` the files"
            )
        files += f"{git.git_dir()}/index", f"{git.git_dir()}/HEAD"
        switch = Switch(git, old, new)
        snapshot = start if start and git.commit_of(start) and changes.is_snapshot(git, start) else ""
        if in_the_way := switch.in_the_way(os.path.exists(note), snapshot):
            return in_the_way
    with locks.writing(note, *files):
        if has_files:
            switch.apply()
        git("update-ref", "-m", "acpmux: merge", ref, new, old)
    return []
