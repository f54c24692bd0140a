"""A task goes to the tree's fallback harness while its own has a usage limit that is far from its reset."""

from msgspec.structs import replace

from acpmux_actors.actors import hooks
from acpmux_actors.actors import messages as m
from acpmux_actors.actors.runtime import Runtime
from acpmux_actors.actors.session.context import Context
from acpmux_actors.actors.session.turn import usage_limits
from acpmux_actors.core.state import SessionState, TreeState
from acpmux_actors.features.work import records as r
from acpmux_actors.features.work import worker
from acpmux_actors.presets import program_for

WORTH_WAITING_MS = 600_000


def check(runtime: Runtime, tree: TreeState, root: SessionState, fallback: str) -> None:
    """Refuses now one that could not start in this tree."""
    harness = fallback.partition("/")[0]
    program_for(harness, runtime.settings)
    hooks.admitting.run(runtime, tree, replace(root, harness=harness))


def usable(runtime: Runtime, root_id: str, host: str | None) -> str | None:
    harness = runtime.store.tree(root_id).fallback
    return harness if harness and not usage_limits.on(runtime, harness, host) else None


@hooks.between_turns
def hand_over_if_limited(ctx: Context) -> None:
    state, runtime = ctx.state, ctx.runtime
    limit = usage_limits.on(runtime, state.harness, state.host) if ctx.is_open_task else None
    if not limit or limit.until - runtime.now <= WORTH_WAITING_MS or state.removal or not state.work:
        return
    has_work = state.backoff.resume or ctx.mailbox.claim()
    may_go_on = not state.paused or state.paused.cause == "retries"
    if has_work and may_go_on and (other := usable(runtime, state.root_id, state.host)):
        text = f"The {state.harness} harness has reached a usage limit, so {other} takes this task over."
        ctx.note("handed_over", text)
        brief = runtime.store[r.BRIEFS].get((state.root_id, state.work.task)) or ""
        worker.take_up_again(ctx, text, r.Handover(other, brief), m.Lift(cause="retries"))
        runtime.tell(
            r.BOARD + state.root_id, r.WorkerSays(state.name, None, {"harness": other, "model": None})
        )
