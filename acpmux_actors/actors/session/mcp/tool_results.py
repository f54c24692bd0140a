"""Answering a tool call, with any mail that goes along."""

from acpmux_actors.actors import messages as m
from acpmux_actors.actors.session.context import Context
from acpmux_actors.actors.session.mail import steering
from acpmux_actors.actors.session.mcp import tool_calls
from acpmux_actors.protocol import frames, jsonrpc, tools, wire

PROGRESS_MS = 10_000


def answered(ctx: Context, message: m.Answered) -> None:
    call, result = ctx.state.calls.get(message.ticket), message.result
    if not call:
        return
    if isinstance(result, wire.Receipt):
        result = {"target": call.target, "delivery": result.delivery}
    finish(ctx, message.ticket, result.result if isinstance(result, m.Born) else result)


def finish(ctx: Context, ticket: str, result: object) -> None:
    call, turn = ctx.state.calls.pop(ticket), ctx.state.turn
    is_awaited = ctx.runtime.now - call.started_at < ctx.preset.tool_limit_ms
    tool_calls.reply(ctx, call, result, steering.attachments(ctx) if is_awaited else [])
    if turn and is_awaited:
        turn.active_at = ctx.runtime.now
        turn.waves.tool_returned()
        if not ctx.process.shows_tool_calls:  # else its own word counts: that is in order with its output
            turn.waves.tool_finished(can_count=False)


def send_progress(ctx: Context) -> None:
    """Some agents give a call longer as long as it shows signs of life."""
    for call in ctx.state.calls.values():
        if call.child and call.progress_token:
            params = tools.progress(call.progress_token, ctx.runtime.now - call.started_at)
            ctx.send(frames.Write(call.stream, jsonrpc.notification("notifications/progress", params)))
            ctx.arm("progress", PROGRESS_MS)
