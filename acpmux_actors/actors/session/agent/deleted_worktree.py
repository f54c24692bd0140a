"""A worktree whose work lands is made again from its branch, at the next start, if it has been deleted."""

from acpmux_actors.actors.session.agent import process
from acpmux_actors.actors.session.context import Context

NOTICE = (
    "Your directory was deleted, and has been made again from your branch. Your uncommitted edits are not in "
    "it, and commits may be missing too. See `git log`, and do again what is missing."
)


def can_replace(ctx: Context) -> bool:
    """Once that is under way, a missing directory is its source."""
    work = ctx.state.work
    return bool(work and work.lands and work.has_worktree and not work.is_deleted)


def discovered(ctx: Context) -> None:
    assert ctx.state.work
    ctx.state.work.is_deleted = True
    process.drop(ctx)


def replaced(ctx: Context, recovered: str) -> None:
    """Its `base` stays, since the commits on its branch are still its own work."""
    state, work = ctx.state, ctx.state.work
    assert work
    work.is_deleted, work.offered = False, ""
    files = f" The files that were found in its place are in {recovered}." if recovered else ""
    ctx.note("worktree_replaced", f"{state.cwd} was deleted. It now has only what its branch held.{files}")
    ctx.enqueue_text("landing", NOTICE + files, wake=False)
