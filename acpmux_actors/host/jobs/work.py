"""Inspect and UpdateWorktree: what a session's worktree holds, and bringing the tip into it."""

import os
from collections.abc import Mapping

from msgspec import Struct

from acpmux_actors.core.work import Changes, Side
from acpmux_actors.host.jobs import committing, conflicts, diffs
from acpmux_actors.host.temporary import delete_folder
from acpmux_actors.host.worktrees import changes, hidden, records, status, submodules, untracked
from acpmux_actors.host.worktrees.merging import Merger
from acpmux_actors.host.worktrees.status import Litter, Status
from acpmux_actors.host.worktrees.switching import Switch
from acpmux_actors.host.worktrees.worktree import LAST_TIP, Worktree, git_in
from acpmux_actors.protocol.jobs import (
    MOST_FILES,
    Conflict,
    Inspect,
    Inspected,
    UpdateWorktree,
    WorktreeUpdated,
)
from acpmux_actors.system.git import SUBMODULE, Git, GitError
from acpmux_actors.system.home import Home

_SHOWN_FILES = 10
_MERGE_MESSAGE = "Merge the work that has landed"
_KEEP_MESSAGE = "Keep uncommitted work before a merge"
_JOURNAL = "acpmux-update.json"


class _Journal(Struct):
    """Exists while an update changes files, so that the next job can finish one that was cut short."""

    head: str
    tip: str
    is_merge: bool


def inspect(home: Home, job: Inspect, env: Mapping[str, str]) -> Inspected:
    worktree = Worktree.around(home, job.directory, env)
    if not worktree:
        if job.message is not None:
            raise GitError(f"{job.directory} is not in a worktree of acpmux's, so nothing is committed there")
        git = git_in(job.directory, env)
        return _describe(git, status.read(git, Litter(git, {})), [job.base], [])
    unresolved: list[Conflict] = []
    if job.message is None:
        now = _status(worktree)
    else:
        now, unresolved = _commit(worktree, _resume(worktree), job.base, job.message, job.keep)
    bases = [job.base, records.text(worktree.record(LAST_TIP)) if job.base else ""]
    return _describe(worktree.git, now, bases, unresolved)


def update(worktree: Worktree, job: UpdateWorktree) -> WorktreeUpdated:
    git = worktree.git
    worktree.clear_locks()
    if not job.merge and not os.path.exists(worktree.record(_JOURNAL)) and git.commit_of("HEAD") == job.tip:
        return WorktreeUpdated()  # without looking at every file
    now = _resume(worktree)
    if not git.commit_of(job.tip):
        raise GitError(f"the repository of {worktree.path} has no commit {job.tip}")
    if job.merge:
        now, unresolved = _commit(worktree, now, job.tip, _KEEP_MESSAGE, {})
        if unresolved:
            return WorktreeUpdated(unresolved)
    elif (
        now.work
        or conflicts.OpenConflicts(worktree, now).exist
        or not _is_all_at_head(worktree, now, job.tip)
    ):
        return WorktreeUpdated()
    if now.head == job.tip:
        return WorktreeUpdated()
    is_merge = not git.is_ancestor(now.head, job.tip) and not Merger(git).adds_nothing(now.head, job.tip)
    if is_merge and (not job.merge or git.is_ancestor(job.tip, now.head)):
        return WorktreeUpdated()
    if in_the_way := _apply(worktree, now, _Journal(now.head, job.tip, is_merge), was_cut_short=False):
        if not job.merge:
            return WorktreeUpdated()
        raise GitError(
            f"the work that has landed has files where {worktree.path} has ignored ones of its own "
            f"({untracked.first_few(in_the_way)}); move or delete those"
        )
    if not os.path.exists(worktree.record("MERGE_HEAD")):
        return WorktreeUpdated()
    return WorktreeUpdated(conflicts.OpenConflicts(worktree, _status(worktree)).unresolved({}))


def _status(worktree: Worktree) -> Status:
    return status.read(worktree.git, Litter(worktree.git, worktree.origin.given))


def _resume(worktree: Worktree) -> Status:
    """Clears up after a job that was cut short."""
    worktree.clear_locks()
    if journal := records.load(worktree.record(_JOURNAL), _Journal):
        if (now := _status(worktree)).head == journal.head:
            _apply(worktree, now, journal, was_cut_short=True)
        records.delete(worktree.record(_JOURNAL))
    return _status(worktree)


def _is_all_at_head(worktree: Worktree, now: Status, tip: str) -> bool:
    try:
        committing.require_all_work_at_head(worktree, now, tip)
    except GitError:
        return False
    return True


def _commit(
    worktree: Worktree, now: Status, base: str, message: str, keep: Mapping[str, Side]
) -> tuple[Status, list[Conflict]]:
    committing.require_all_work_at_head(worktree, now, base or "HEAD")
    merge = conflicts.OpenConflicts(worktree, now)
    if unresolved := merge.unresolved(keep):
        return now, unresolved
    if merge.apply_choices():
        now = _status(worktree)
    commit = committing.commit_all(worktree, now, merge.parents, base or now.head, message)
    merge.close()
    return Status(commit, worktree.branch, [], [], [], [], {}, []), []


def _apply(worktree: Worktree, now: Status, journal: _Journal, was_cut_short: bool) -> list[str]:
    """Moves to the tip, or merges it. Returns the files in the way, and then changes nothing."""
    git, head, tip = worktree.git, journal.head, journal.tip
    merged = Merger(git).merge("HEAD", tip) if journal.is_merge else None
    if merged and not merged.tree:
        raise GitError(
            f"{worktree.path} shares no history with the result branch. "
            f"Run `git merge --allow-unrelated-histories {tip}` there."
        )
    switch = Switch(git, head, merged.tree if merged else tip)
    if in_the_way := switch.in_the_way(was_cut_short, litter=Litter(git, worktree.origin.given)):
        return in_the_way
    records.save(worktree.record(_JOURNAL), journal)
    hidden.reveal(git, switch.changed)
    switch.apply()
    _follow_submodules(worktree, switch)
    records.write(worktree.record(LAST_TIP), tip)
    if merged and not merged.is_clean:
        delete_folder(worktree.readable)
        conflicts.begin(worktree, head, tip, merged.conflicts, _MERGE_MESSAGE)
    else:
        committing.put_branch_at(
            worktree, now, git.commit(merged.tree, [head, tip], _MERGE_MESSAGE) if merged else tip
        )
    records.delete(worktree.record(_JOURNAL))
    return []


def _follow_submodules(worktree: Worktree, switch: Switch) -> None:
    git = worktree.git
    for path, (old, new) in switch.changed.items():
        if new and new.mode == SUBMODULE:
            submodules.check_out(git.at(worktree.origin.source), git, path, new.hash)
        elif old and old.mode == SUBMODULE and os.path.isfile(f"{git.folder}/{path}/.git"):
            submodules.remove(git.at(path))


def _describe(git: Git, now: Status, bases: list[str], unresolved: list[Conflict]) -> Inspected:
    """`bases` are the one that was asked about and the last tip that was merged in, whose work is others'."""
    bases = [base for base in bases if base]
    files, commits = [], 0
    if now.head and bases:
        parted = git.merge_base(now.head, *bases) or git.empty_tree()
        files = diffs.files_between(git, "--find-renames", parted, now.head)
        commits = len(changes.commits(git, "--no-merges", now.head, "--not", *bases))
    size, own = diffs.size_of(files), _own_work(git, now)
    summary = Changes(now.head, commits, size.added, size.removed, own[:_SHOWN_FILES], len(own))
    return Inspected(summary, sorted({*diffs.paths_of(files), *own})[:MOST_FILES], unresolved)


def _own_work(git: Git, now: Status) -> list[str]:
    """A merge that has stopped at a conflict has staged the other side's files."""
    if not (now.work and (merging := status.merging_in(git.git_dir()))):
        return now.work
    staged = git.entries("diff-index", "--cached", "--name-only", merging[0])
    differing = {*staged, *now.unstaged, *now.deleted}
    return [name for name in now.work if name in differing]
