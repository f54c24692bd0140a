"""Which job comes next."""

from acpmux_actors.core import landing
from acpmux_actors.core.landing import Trial
from acpmux_actors.features.work import merging
from acpmux_actors.features.work.landing import branch, verdicts
from acpmux_actors.features.work.landing.context import LandingContext
from acpmux_actors.protocol import jobs as j

LOOK_MS = 3_000  # at a result branch that somebody has checked out
SICK_DELAYS_MS = (10_000, 30_000, 60_000, 300_000, 1_200_000)


def advance(ctx: LandingContext) -> None:
    while _may_step(ctx) and _step(ctx):
        pass


def _may_step(ctx: LandingContext) -> bool:
    state, is_stopped = ctx.state, ctx.root.paused or ctx.root.removal
    return state.is_wanted and not (state.job or state.is_lent) and (bool(state.merge) or not is_stopped)


def _step(ctx: LandingContext) -> bool:
    """Returns whether it did something."""
    state, root, merge = ctx.state, ctx.root, ctx.state.merge
    may_land = [each for each in state.queue if not root.paused or not each.author]
    queue = [change.id for change in may_land if not change.is_deferred]
    runs = [run for run in state.runs if set(run.ids) <= set(queue)]
    if not state.branch:
        branch.find_start(ctx)
    elif not state.is_made:
        ctx.start(j.Move(state.checkout, state.branch, "", state.tip))
    elif merge and not merge.has_looked:
        branch.look(ctx)
    elif ctx.tree.check and not state.verdict:
        verdicts.check(ctx, Trial(commit=state.tip))
    elif merge and not merge.is_queued:
        if job := merging.job_for(ctx.runtime, state, root.name):
            merge.is_under_way = True
            ctx.start(job)
    elif state.checked_out_in:
        branch.look(ctx, LOOK_MS)
    elif state.sick_runs:
        delay_ms = SICK_DELAYS_MS[min(state.sick_runs, len(SICK_DELAYS_MS)) - 1]
        verdicts.check(ctx, Trial(commit=state.tip), delay_ms)
    elif run := landing.to_land(queue, runs):
        branch.land(ctx, run)
    elif run := landing.to_blame(runs):
        verdicts.blame(ctx, run)
    elif queue:
        branch.build(ctx, landing.next_candidate(queue, runs))
    else:
        return False
    return True
