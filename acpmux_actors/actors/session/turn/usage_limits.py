"""A usage limit that one session meets holds the others of its harness, so that they waste no turn on it."""

from msgspec.structs import replace

from acpmux_actors.actors import messages as m
from acpmux_actors.actors.runtime import Runtime
from acpmux_actors.actors.session.context import Context
from acpmux_actors.core.retry import LIMIT_PATIENCE_MS, PROBE_MS, Failure, UsageLimit
from acpmux_actors.store.store import LIMITS


def on(runtime: Runtime, harness: str, host: str | None) -> UsageLimit | None:
    return runtime.store.limit_on(harness, host, runtime.now)


def met(ctx: Context, failure: Failure) -> None:
    state, runtime, retry_at = ctx.state, ctx.runtime, ctx.state.backoff.retry_at
    is_stated = failure.reset_at and failure.reset_at > runtime.now
    until = failure.reset_at if is_stated else retry_at and retry_at + PROBE_MS
    earlier = on(runtime, state.harness, state.host)
    if until and not (earlier and earlier.until > until):
        limit = UsageLimit(state.harness, state.host, runtime.now, until, state.id)
        runtime.store[LIMITS].put((state.harness, state.host or ""), limit)
    if retry_at and retry_at > runtime.now + LIMIT_PATIENCE_MS and not earlier:
        ctx.notify("long_limit", reason=failure.message[:300], retryAt=retry_at)


def holds(ctx: Context) -> bool:
    """The person's prompt goes through, since they may have changed the account or the model."""
    state = ctx.state
    limit = on(ctx.runtime, state.harness, state.host)
    if not limit or limit.prober == state.id:
        return False
    if (prompt := ctx.mailbox.next_prompt()) and prompt.at >= limit.since:
        return False
    state.backoff.retry_at = state.deadlines["retry"] = limit.until
    state.backoff.is_held = True
    return True


def follow_clock(ctx: Context, jump_ms: int) -> None:
    """As a retry's delay does, a limit also passes in sleep."""
    for limit in ctx.runtime.store[LIMITS].scan():
        if limit.prober == ctx.state.id and jump_ms < 0:
            moved = replace(limit, since=limit.since + jump_ms, until=limit.until + jump_ms)
            ctx.runtime.store[LIMITS].put((limit.harness, limit.host or ""), moved)


def turn_completed(ctx: Context, started_at: int) -> None:
    """One that began after the limit was met shows that it is over."""
    state, runtime = ctx.state, ctx.runtime
    if (limit := on(runtime, state.harness, state.host)) and started_at > limit.since:
        runtime.store[LIMITS].delete((limit.harness, limit.host or ""))
        for other in runtime.store.live():
            is_alike = (other.harness, other.host) == (limit.harness, limit.host)
            if (is_alike and (other.backoff.is_held or other.backoff.limits)) or "limit" in other.deadlines:
                runtime.tell(other.id, m.LimitOver(is_alike))


def over(ctx: Context, message: m.LimitOver) -> None:
    if message.is_own and (ctx.state.backoff.is_held or ctx.state.backoff.limits):
        ctx.state.backoff.end_delay()
        ctx.disarm("retry")
    ctx.disarm("limit")
    tell_tree(ctx)


def watch(ctx: Context, message: m.WatchLimit) -> None:
    """For a root whose tasks wait to start."""
    ctx.state.deadlines["limit"] = min(message.until, ctx.state.deadlines.get("limit", message.until))


def tell_tree(ctx: Context) -> None:
    ctx.tell_tree(m.Changed())
