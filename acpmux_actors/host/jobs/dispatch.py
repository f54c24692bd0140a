"""Which function does each job."""

from collections.abc import Collection, Mapping

from acpmux_actors.host.jobs import check, cleaning, merge_into, result_branch, work
from acpmux_actors.host.worktrees.worktree import Worktree, git_in
from acpmux_actors.protocol import jobs
from acpmux_actors.system.home import Home


def perform(
    home: Home, job: jobs.AnyJob, env: Mapping[str, str], in_use: Collection[str] = ()
) -> jobs.Result:
    """`in_use` names the worktrees in which an agent works. It raises Failure or OSError."""
    match job:
        case jobs.Inspect():
            return work.inspect(home, job, env)
        case jobs.Update():
            return work.update(Worktree(home, job.worktree, env), job)
        case jobs.Retire():
            return cleaning.retire(Worktree(home, job.worktree, env), in_use)
        case jobs.Clean():
            return cleaning.clean(home, job, env, in_use)
        case jobs.Open():
            return result_branch.find_start(git_in(job.checkout, env), job)
        case jobs.Build():
            return result_branch.build(git_in(job.checkout, env), job)
        case jobs.Check():
            return check.run(Worktree(home, job.scratch, env), git_in(job.checkout, env), job)
        case jobs.Move():
            return result_branch.move(git_in(job.checkout, env), job)
        case jobs.MergeInto():
            return merge_into.merge_into(git_in(job.checkout, env), job)
