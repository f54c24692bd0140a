"""How a turn ends at the agent: it answers, is cancelled, or goes on past its answer."""

from acpmux_actors.actors.session.agent import permissions, process
from acpmux_actors.actors.session.context import Context
from acpmux_actors.actors.session.mcp import tool_calls
from acpmux_actors.actors.session.turn import settlement
from acpmux_actors.core.retry import Failure
from acpmux_actors.core.turn import Ending
from acpmux_actors.protocol import acp, jsonrpc, usage

GRACE_MS = 10_000  # for an answer to a cancel or a steer, and of silence in an extended turn
TOOL_GRACE_MS = 600_000  # of silence in an extended turn that has a tool call open
CANCELLED_GRACE_MS = 2_000  # of silence in an extended turn that was cancelled


def prompt_answered(ctx: Context, response: jsonrpc.RpcMessage) -> None:
    turn, preset = ctx.turn, ctx.preset
    result = acp.loose(response.result)
    stop_reason = result.get("stopReason")
    if turn.is_given_up and not turn.cancelled and (stop_reason == "cancelled" or response.failed):
        return  # its last words as it is stopped; its exit ends the turn, as one to retry
    if stop_reason not in acp.STOP_REASONS:
        stop_reason = "end_turn"
    if stop_reason == "max_turn_requests" and turn.waits >= preset.waits_before_loop:
        stop_reason = "end_turn"  # which is only another way to wait
    ending = Ending(outcome="completed", stop_reason=stop_reason, tokens=preset.tokens(result))
    if ending.tokens:
        ending.kinds, ending.models = usage.kinds(result), usage.models(result)
    if response.failed or turn.has_hidden_error:
        error = acp.loose(response.error) or {"message": ctx.output.text[-2000:].strip()}
        ending.outcome, ending.stop_reason = "errored", None
        ending.failure = failure = preset.failure(error, ctx.runtime.now)
        if failure.kind == "busy" and not response.failed:  # it took the prompt, so something else was busy
            ending.failure = Failure("passing", failure.message)
    if stop_reason == "cancelled" or (turn.cancelled and response.failed):
        ending.outcome, ending.stop_reason = "interrupted", "cancelled"
        if ending.failure and ending.failure.kind != "busy":
            ending.failure = None
    turn.answered(ending)
    ctx.disarm("cancel")
    ctx.arm("settle", GRACE_MS)


def cut_short(ctx: Context, ending: Ending) -> None:
    """The agent will say no more, so nothing is left to wait for."""
    ctx.turn.cut(ending)
    settlement.settle(ctx)


def cancel(ctx: Context) -> None:
    if not (turn := ctx.state.turn):
        return
    is_news = not turn.cancelled
    is_at_work = turn.cancel()
    if not ctx.process.reachable:
        process.drop(ctx)
        cut_short(ctx, Ending(outcome="interrupted", stop_reason="cancelled"))
    elif is_news and is_at_work:
        _send_cancel(ctx)


def _send_cancel(ctx: Context) -> None:
    ctx.write(jsonrpc.notification("session/cancel", {"sessionId": ctx.state.conversation}))
    permissions.cancel_all(ctx)
    tool_calls.end_all(ctx)
    ctx.arm("cancel", GRACE_MS)
    if ctx.turn.ending:
        ctx.arm("settle", CANCELLED_GRACE_MS)


def enforce_cancel(ctx: Context) -> None:
    """The turn keeps its slot until the process has gone."""
    process.stop(ctx)


def extend(ctx: Context) -> None:
    turn = ctx.turn
    turn.extend(ctx.runtime.now)
    if turn.ending:
        ctx.arm("settle", GRACE_MS)
    if turn.cancelled and turn.cancel():
        _send_cancel(ctx)


def stop_waiting(ctx: Context) -> None:
    turn, state, now = ctx.turn, ctx.state, ctx.runtime.now
    if not ctx.process.reachable:
        return  # the silence is the link's, and the wait starts again when that is back
    silence = CANCELLED_GRACE_MS if turn.cancelled else GRACE_MS
    if not turn.cancelled and (ctx.output.tool_calls or state.calls):
        silence = TOOL_GRACE_MS
    until = (now if state.waits_for_person else turn.active_at) + silence
    if turn.extended and until > now:
        ctx.arm("settle", min(until - now, GRACE_MS))
    else:
        settlement.settle(ctx)
