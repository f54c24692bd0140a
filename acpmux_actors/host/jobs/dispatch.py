"""Which function does each job."""

from collections.abc import Collection, Mapping

import msgspec

from acpmux_actors.core.work import Changes
from acpmux_actors.host.jobs import (
    check,
    cleaning,
    clones,
    diffs,
    merge_into,
    prices,
    result_branch,
    transfers,
    work,
)
from acpmux_actors.host.jobs.clones import SandboxedClone
from acpmux_actors.host.worktrees.worktree import Worktree, git_in
from acpmux_actors.protocol import jobs
from acpmux_actors.system.git import GitError
from acpmux_actors.system.home import Home


def perform(
    home: Home,
    job: jobs.AnyJob,
    env: Mapping[str, str],
    in_use: Collection[str] = (),
    writable: list[str] | None = None,
) -> jobs.Result:
    """`in_use` names the worktrees in which an agent works. It raises GitError or OSError.

    A check is sandboxed if it has `writable`. Any other job is if its worktree is a private clone.
    """
    match job:
        case jobs.Inspect() if _deleted_worktree(home, job.directory, env):
            return jobs.Inspected(Changes(""), [], is_deleted=True)
        case jobs.Inspect() if clone := SandboxedClone.holding(home, job.directory, env):
            body = msgspec.to_builtins(job) | {"directory": clone.path}
            found = msgspec.convert(clone.run(body), jobs.Inspected)
            if job.message is not None and not found.unresolved:  # so the commit is about to be queued
                clone.fetch(found.changes.head)
            return found
        case jobs.UpdateWorktree() if (clone := SandboxedClone(home, job.worktree, env)).is_recorded:
            return msgspec.convert(clone.run(msgspec.to_builtins(job)), jobs.WorktreeUpdated)
        case jobs.Inspect():
            return work.inspect(home, job, env)
        case jobs.UpdateWorktree():
            return work.update(Worktree(home, job.worktree, env), job)
        case jobs.Compare():
            return diffs.joined([*diffs.of_ranges(job, env), *_of_directory(home, job, env)])
        case jobs.Retire():
            return cleaning.retire(Worktree(home, job.worktree, env), in_use)
        case jobs.Clean():
            return cleaning.clean(home, job, env, in_use)
        case jobs.FindUnmerged():
            return cleaning.find_unmerged(home, job, env)
        case jobs.FindStart():
            return result_branch.find_start(git_in(job.checkout, env), job)
        case jobs.Build():
            return result_branch.build(git_in(job.checkout, env), job)
        case jobs.Check():
            return _check_undisturbed(Worktree(home, job.scratch, env), job, writable)
        case jobs.Move():
            return result_branch.move(git_in(job.checkout, env), job)
        case jobs.MergeInto():
            return merge_into.merge_into(git_in(job.checkout, env), job)
        case jobs.ReadPiece():
            return transfers.read(home, job, env)
        case jobs.WritePiece():
            return transfers.write(home, job, env)
        case jobs.LookUpPrices():
            return prices.look_up(job.model)


def _deleted_worktree(home: Home, directory: str, env: Mapping[str, str]) -> Worktree | None:
    """Its folder may be there again, since agents make the folders that they write in."""
    worktree = SandboxedClone.holding(home, directory, env) or Worktree.around(home, directory, env)
    return worktree if worktree and not worktree.exists() else None


def _check_undisturbed(scratch: Worktree, job: jobs.Check, writable: list[str] | None) -> jobs.Checked:
    """A run whose worktree was deleted under it says nothing about the commit, so it gets one more."""
    try:
        checked = _check(scratch, job, writable)
        if scratch.exists():
            return checked
    except (GitError, OSError):
        if scratch.exists():
            raise
    return _check(Worktree(scratch.home, job.scratch, scratch.env), job, writable)


def _check(scratch: Worktree, job: jobs.Check, writable: list[str] | None) -> jobs.Checked:
    if writable is None:
        return check.run(scratch, git_in(job.checkout, scratch.env), job)
    clone = SandboxedClone(scratch.home, job.scratch, scratch.env)
    return msgspec.convert(clones.check(clone, msgspec.to_builtins(job), writable), jobs.Checked)


def _of_directory(home: Home, job: jobs.Compare, env: Mapping[str, str]) -> list[jobs.Compared]:
    if not job.directory:
        return []
    if deleted := _deleted_worktree(home, job.directory, env):
        return [diffs.of_branch(deleted, job)]
    if clone := SandboxedClone.holding(home, job.directory, env):
        body = msgspec.to_builtins(job) | {"directory": clone.path}
        return [msgspec.convert(clone.ask(body, [])[0], jobs.Compared)]
    if job.is_sandboxed:  # its agent may have made one, whose settings would run outside the sandbox
        raise GitError(f"{job.directory} was in no repository when its sandbox was made")
    return [diffs.of_directory(home, job, env)]
