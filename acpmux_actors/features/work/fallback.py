"""A task whose harness cannot work goes to the tree's fallback, and from there back to the root's harness."""

from msgspec.structs import replace

from acpmux_actors.actors import hooks
from acpmux_actors.actors import messages as m
from acpmux_actors.actors.runtime import Runtime
from acpmux_actors.actors.session.context import Context
from acpmux_actors.actors.session.turn import usage_limits
from acpmux_actors.core.errors import Refusal
from acpmux_actors.core.retry import LIMIT_PATIENCE_MS
from acpmux_actors.core.state import SessionState, TreeState
from acpmux_actors.features.work import records as r
from acpmux_actors.features.work import worker
from acpmux_actors.presets import program_for
from acpmux_actors.protocol.options import MODEL
from acpmux_actors.store.database import Table

WORTH_WAITING_MS = 600_000

# When each harness last failed for good in a tree, so that no task goes back and forth for ever.
FAILURES = Table("harness_failures", int, "root_id", "harness")


def check(runtime: Runtime, tree: TreeState, root: SessionState, fallback: str) -> None:
    """Refuses now one that could not start in this tree."""
    harness, _, model = fallback.partition("/")
    program_for(harness, runtime.settings)
    if model and harness == root.harness:
        advice = f"A usage limit holds every model of {harness}, so {fallback} could not take its tasks."
        raise Refusal("params.invalid", f"{advice} Choose another harness as the fallback.")
    hooks.admitting.run(runtime, tree, replace(root, harness=harness))


def usable(runtime: Runtime, root_id: str, host: str | None) -> str | None:
    """If it has a limit too, the tree asks again at the reset."""
    harness = runtime.store.tree(root_id).fallback
    if not harness or _has_failed(runtime, root_id, harness):
        return None
    if limit := usage_limits.on(runtime, harness, host):
        runtime.tell(root_id, m.WatchLimit(limit.until))
    return None if limit else harness


def _has_failed(runtime: Runtime, root_id: str, harness: str) -> bool:
    at = runtime.store[FAILURES].get((root_id, harness.partition("/")[0]))
    return at is not None and runtime.now < at + LIMIT_PATIENCE_MS


def _other(ctx: Context) -> str | None:
    """The harness that could take this task, with its model."""
    state, store = ctx.state, ctx.runtime.store
    if not (fallback := store.tree(state.root_id).fallback):
        return None
    if fallback.partition("/")[0] != state.harness:
        return fallback
    root = store.find(state.root_id)
    own = f"{root.harness}/{model}" if (model := root.choices.get(MODEL)) else root.harness
    return own if root.harness != state.harness else None


@hooks.between_turns
def hand_over_if_stuck(ctx: Context) -> None:
    state, runtime = ctx.state, ctx.runtime
    has_given_up = state.paused and state.paused.cause == "retries"
    if not ctx.is_open_task or state.removal or (state.paused and not has_given_up):
        return
    limit = usage_limits.on(runtime, state.harness, state.host)
    is_stuck = has_given_up or (limit and limit.until - runtime.now > WORTH_WAITING_MS)
    if not (is_stuck and (state.backoff.resume or ctx.mailbox.claim()) and (other := _other(ctx))):
        return
    if has_given_up:
        runtime.store[FAILURES].put((state.root_id, state.harness), runtime.now)
    if _has_failed(runtime, state.root_id, other):
        return
    if has_given_up:  # so it may as well wait there
        _hand_over(ctx, other, "cannot go on")
    elif its_limit := usage_limits.on(runtime, other, state.host):
        usage_limits.watch(ctx, m.WatchLimit(its_limit.until))
    else:
        _hand_over(ctx, other, "has reached a usage limit")


def _hand_over(ctx: Context, other: str, why: str) -> None:
    state, runtime = ctx.state, ctx.runtime
    text = f"The {state.harness} harness {why}, so {other} takes this task over."
    ctx.note("handed_over", text)
    worker.task.take_up_again(ctx, text, other, m.Lift(cause="retries"))
    runtime.tell(r.BOARD + state.root_id, r.WorkerSays(state.name, None, {"harness": other, "model": None}))


@hooks.removed
def forget_failures(ctx: Context) -> None:
    if not ctx.state.parent_id:
        ctx.runtime.store[FAILURES].clear(ctx.state.id)
