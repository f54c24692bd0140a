"""A turn that stays silent is reported, and in the end its agent is stopped so that the work is retried."""

from acpmux_actors.actors.session.context import Context
from acpmux_actors.core.report import duration
from acpmux_actors.protocol import frames


def watch(ctx: Context) -> None:
    if stall_ms := ctx.runtime.settings.stall_ms:
        ctx.arm("stall", stall_ms)


def check(ctx: Context) -> None:
    """The deadline moves when it is reached, not with each output, which keeps streaming cheap."""
    state, turn, settings = ctx.state, ctx.turn, ctx.runtime.settings
    if state.in_wait or state.waits_for_person:
        turn.note_activity(ctx.runtime.now)
    silent_ms = ctx.runtime.now - turn.active_at
    if silent_ms < settings.stall_ms:
        ctx.arm("stall", settings.stall_ms - silent_ms)
    elif settings.stall_ms:
        if not turn.stalls:
            _report(ctx, silent_ms)
        elif 0 < settings.stall_retry_after <= turn.stalls and ctx.process.reachable:
            turn.is_given_up = True
            ctx.send(frames.Stop(ctx.process.stream, unless_busy=True))
        turn.stalls = turn.stalls + 1 if ctx.process.reachable else 1  # or else the silence is the link's
        watch(ctx)


def _report(ctx: Context, silent_ms: int) -> None:
    text = f"{ctx.state.name} has been silent in its turn for {duration(silent_ms)}."
    ctx.note("stalled", text)
    ctx.report(f"{text} It may be stuck, or in a long command. InterruptAgent ends the turn.")
    ctx.notify("stalled", silentMs=silent_ms)


def spare(ctx: Context) -> None:
    """The host found a command running, and so did not stop the agent."""
    if ctx.state.turn:
        ctx.turn.is_given_up = False


def cause(ctx: Context) -> str:
    silence = duration(ctx.runtime.now - ctx.turn.active_at)
    return f"The turn stalled: the agent was silent for {silence} with no command running, and was stopped."
