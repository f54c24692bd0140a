"""The host's jobs, on the virtual repository."""

import difflib
import itertools

from acpmux_actors.core.checks import Tests
from acpmux_actors.core.work import Changes
from acpmux_actors.harness.virtual.repository import (
    MARKER,
    CheckRun,
    Files,
    Repository,
    VirtualWorktree,
    content_of,
    differing,
    edited,
)
from acpmux_actors.host.jobs import diffs, prices
from acpmux_actors.protocol import jobs as j
from acpmux_actors.system.projects import is_inside

COMMAND_NOT_FOUND = 127
KILLED = 137
PIECES = 2  # of each transfer. All hosts share the one repository, so they carry nothing.


def run(repository: Repository, job: j.AnyJob) -> j.Result:
    """Any job but a check, which takes time."""
    match job:
        case j.Inspect():
            return _inspect(repository, job)
        case j.Compare():
            return _compare(repository, job)
        case j.UpdateWorktree():
            return _update(repository, job)
        case j.Retire():
            return remove(repository, [job.worktree])
        case j.Clean():
            spare = job.spare if job.spare is not None else repository.worktrees
            others = [each for each in repository.worktrees if each not in spare]
            return remove(repository, [*job.worktrees, *others, *job.results], job.force, only_merged=True)
        case j.FindUnmerged():
            reasons = {each: _work_in(repository, each, ["main"]) for each in job.worktrees | job.results}
            return j.Unmerged({branch: reason for branch, reason in reasons.items() if reason})
        case j.LookUpPrices():
            return prices.look_up(job.model)
        case j.ReadPiece():
            return j.Piece(job.transfer.commit, PIECES, job.offset, b".")
        case j.WritePiece(transfer, have, piece):
            offset = piece.offset + 1 if piece else 0
            return j.Written(offset == PIECES, transfer.checkout, have, transfer.commit, offset)
        case j.FindStart():
            return _find_start(repository, job)
        case j.Build():
            return _build(repository, job)
        case j.Move():
            return _move(repository, job)
        case _:
            assert isinstance(job, j.MergeInto)
            return _merge_into(repository, job)


# Worktrees


def _inspect(repository: Repository, job: j.Inspect) -> j.Inspected:
    branch, worktree = repository.worktree_at(job.directory)
    unresolved = []
    if job.message is not None:
        unresolved = [
            each
            for each in _conflicts(repository, branch, worktree)
            if (
                MARKER in worktree.files.get(each.path, "") if each.has_markers else each.path not in job.keep
            )
        ]
        if not unresolved:
            sides = {"mine": branch, "theirs": worktree.merging}
            kept = {path: sides[job.keep[path]] for path in worktree.conflicts if job.keep.get(path) in sides}
            chosen = {path: repository[side].files.get(path) for path, side in kept.items()}
            worktree.files = edited(worktree.files, chosen)
            _commit(repository, branch, worktree, job.message)
    head, base = repository[branch], repository.merge_base(branch, job.base or branch)
    theirs = {commit.id for commit in repository.ancestors(job.base or branch)}
    commits = sum(commit.id not in theirs for commit in repository.ancestors(branch))
    paths, uncommitted = differing(base.files, head.files), differing(head.files, worktree.files)
    added, removed = (
        sum(len(each.files.get(path, "").splitlines()) for path in paths) for each in (head, base)
    )
    changes = Changes(head.id, commits, added, removed, uncommitted[:20], len(uncommitted))
    return j.Inspected(changes, differing(base.files, worktree.files)[: j.MOST_FILES], unresolved)


def _compare(repository: Repository, job: j.Compare) -> j.Compared:
    def files(name: str) -> Files:
        return repository[repository[name[:-1]].parents[0] if name.endswith("^") else name].files

    pairs = [(files(old), files(new)) for old, new in job.ranges]
    if job.directory:
        branch, worktree = repository.worktree_at(job.directory)
        base = job.base if job.base in repository.commits else branch
        pairs.append((repository.merge_base(worktree.merging or branch, base).files, worktree.files))
    return diffs.joined(_diff(old, new, job.paths) for old, new in pairs)


def _diff(old: Files, new: Files, paths: list[str]) -> j.Compared:
    files, patch = [], ""
    for path in differing(old, new):
        if not paths or any(is_inside(path, each) for each in paths):
            before, after = (each.get(path, "").splitlines() for each in (old, new))
            lines = list(difflib.unified_diff(before, after, f"a/{path}", f"b/{path}", lineterm=""))
            added, removed = (sum(line[0] == sign for line in lines[2:]) for sign in "+-")
            files.append(j.FileDiff(path, None, added, removed, False))
            patch += "".join(f"{line}\n" for line in (f"diff --git a/{path} b/{path}", *lines))
    return j.Compared(diffs.size_of(files), files, patch, False)


def _commit(repository: Repository, branch: str, worktree: VirtualWorktree, message: str) -> None:
    head = repository[branch]
    if worktree.merging or worktree.files != head.files:
        parents = (head.id, worktree.merging) if worktree.merging else (head.id,)
        repository.move(branch, repository.make(parents, worktree.files, message))
    worktree.merging, worktree.conflicts = "", []


def _conflicts(repository: Repository, branch: str, worktree: VirtualWorktree) -> list[j.Conflict]:
    conflicts = []
    for path in worktree.conflicts:
        sides = {"mine": branch, "theirs": worktree.merging}
        copies = [f"/copies/{side}/{path}" * (path in repository[name].files) for side, name in sides.items()]
        conflicts.append(j.Conflict(path, True) if all(copies) else j.Conflict(path, False, *copies))
    return conflicts


def _update(repository: Repository, job: j.UpdateWorktree) -> j.WorktreeUpdated:
    branch, worktree = job.worktree, repository.worktrees[job.worktree]
    if worktree.merging or repository.contains(branch, job.tip):
        return j.WorktreeUpdated(_conflicts(repository, branch, worktree))
    if worktree.files == repository[branch].files == repository.merge_base(branch, job.tip).files:
        repository.move(branch, job.tip)
        worktree.files = repository.files(job.tip)
        return j.WorktreeUpdated()
    if not job.merge:
        return j.WorktreeUpdated()
    _commit(repository, branch, worktree, "Uncommitted work")
    worktree.merging, (worktree.files, worktree.conflicts) = job.tip, repository.merge(branch, job.tip)
    if not worktree.conflicts:
        _commit(repository, branch, worktree, "Merge the landed work")
    return j.WorktreeUpdated(_conflicts(repository, branch, worktree))


def _work_in(repository: Repository, branch: str, holders: list[str]) -> str:
    if branch not in repository.branches:
        return ""
    if (worktree := repository.worktrees.get(branch)) and worktree.files != repository[branch].files:
        return "it has uncommitted files"
    is_held = any(repository.merge(each, branch) == (repository[each].files, []) for each in holders)
    return "" if is_held else "it has commits that are not merged"


def remove(
    repository: Repository, branches: list[str], force: bool = False, only_merged: bool = False
) -> j.Cleaned:
    """Work is safe on any other branch, or with `only_merged` on the person's."""
    cleaned = j.Cleaned([], [])
    for branch in dict.fromkeys(branches):
        worktree, reason = repository.worktrees.get(branch), ""
        if branch in repository.branches and not force:
            holders = ["main"] if only_merged else [each for each in repository.branches if each != branch]
            reason = _work_in(repository, branch, holders)
        if reason := reason or ("it is checked out" if branch in repository.checked_out else ""):
            cleaned.kept.append(j.Kept(branch, worktree.path if worktree else "", reason))
        else:
            repository.worktrees.pop(branch, None)
            repository.branches.pop(branch, None)
            cleaned.removed.append(branch)
    return cleaned


# The result branch


def _find_start(repository: Repository, job: j.FindStart) -> j.StartFound:
    names = (f"acpmux/{job.name}" + f"-{number}" * (number > 1) for number in itertools.count(1))
    commit = job.commit or start_of(repository, job.checkout, job.with_changes)
    return j.StartFound(next(name for name in names if name not in repository.branches), commit, "main")


def start_of(repository: Repository, directory: str, with_changes: bool) -> str:
    branch, worktree = repository.worktree_at(directory)
    head = repository[branch]
    is_edited = with_changes and worktree.files != head.files
    return repository.make((head.id,), worktree.files, "Uncommitted edits") if is_edited else head.id


def _build(repository: Repository, job: j.Build) -> j.Built:
    if (branch_at := repository.branches.get(job.branch, "")) != job.tip:
        return j.Built(branch_at)
    tip, merges = job.tip, []
    for commit, message in job.changes:
        files, conflicts = repository.merge(tip, commit)
        if conflicts:
            merges.append(j.Merged("conflict", files=conflicts))
        elif files == repository[tip].files and repository.contains(
            tip, repository.merge_base(commit, job.target or tip).id
        ):
            merges.append(j.Merged("contained"))
        else:
            changed = _diff(repository[tip].files, files, [])
            tip = repository.make((tip, commit), files, message)
            merges.append(j.Merged("merged", tip, [each.path for each in changed.files], changed.size))
    return j.Built(branch_at, tip, content_of(repository[tip].files), merges)


def start_check(repository: Repository, job: j.Check) -> CheckRun:
    check = repository.checks.get(job.command)
    missing = CheckRun(COMMAND_NOT_FOUND, f"sh: {job.command}: not found", seconds=0)
    return check(repository.files(job.commit)) if check else missing


def end_check(repository: Repository, job: j.Check, ran: CheckRun) -> j.Checked:
    log, content = f"/checks/{job.scratch}/{job.number}.log", content_of(repository[job.commit].files)
    if ran.seconds * 1000 > job.timeout_ms:
        repository.checked.append((job.commit, CheckRun(KILLED)))
        return j.Checked(None, "", log, content=content)
    repository.checked.append((job.commit, ran))
    passed, failed = (
        [name for name, is_ok in (ran.tests or {}).items() if is_ok == each] for each in (True, False)
    )
    tests = Tests(passed, failed) if ran.tests else None
    named = [each for each in job.files if each in ran.output]
    return j.Checked(ran.code, ran.output[-j.OUTPUT_CHARS :], log, tests, named, content)


def _move(repository: Repository, job: j.Move) -> j.Moved:
    commit, elsewhere = repository.branches.get(job.branch, ""), repository.checked_out.get(job.branch, "")
    if job.old != job.new and commit == job.new:
        return j.Moved(commit)
    if job.old == job.new or elsewhere or commit not in ("", job.old):
        return j.Moved(commit, elsewhere)
    repository.move(job.branch, job.new)
    return j.Moved(job.new)


def _merge_into(repository: Repository, job: j.MergeInto) -> j.MergedInto:
    head, commit, checkout = repository["main"], repository[job.commit].id, repository.checkout
    files, conflicts = repository.merge(head.id, commit)
    if repository.contains(head.id, commit) or (files == head.files and not conflicts):
        return j.MergedInto("contained", "main", head.id)
    if job.is_checked and not repository.contains(commit, head.id):
        return j.MergedInto("diverged", "main", head.id)
    if conflicts:
        return j.MergedInto("conflict", "main", head.id, conflicts)
    changes = {path: files.get(path) for path in differing(head.files, files)}
    accepted = repository[job.start or head.id].files
    edits = set(differing(head.files, checkout.files)) & set(differing(accepted, checkout.files))
    if in_the_way := sorted(edits & set(changes)):
        return j.MergedInto("in_the_way", "main", head.id, in_the_way)
    if job.squash or not repository.contains(commit, head.id):
        merged = repository.make((head.id,) if job.squash else (head.id, commit), files, job.message)
    else:
        merged = commit
    repository.move("main", merged)
    checkout.files = edited(checkout.files, changes)
    rejoined = repository.make((commit, merged), files, "Count the squash as merged") if job.squash else ""
    return j.MergedInto("merged", "main", merged, rejoined=rejoined)
