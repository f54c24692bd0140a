"""Answering a tool call, with any mail that goes along."""

from acpmux_actors.actors import messages as m
from acpmux_actors.actors.session.context import Context
from acpmux_actors.actors.session.mail import steering
from acpmux_actors.actors.session.mcp import tool_calls
from acpmux_actors.core.errors import Refusal
from acpmux_actors.core.vocabulary import Json
from acpmux_actors.protocol import frames, jsonrpc, tools, wire

PROGRESS_MS = 10_000


def answered(ctx: Context, message: m.Answered) -> None:
    call, result = ctx.state.calls.get(message.ticket), message.result
    if not call:
        return
    if isinstance(result, wire.Receipt):
        result = {"target": call.target, "delivery": result.delivery}
    result = result.result if isinstance(result, m.Born) else result
    assert isinstance(result, dict | Refusal)
    finish(ctx, message.ticket, result)


def finish(ctx: Context, ticket: str, outcome: Json | Refusal) -> None:
    call, turn = ctx.state.calls.pop(ticket), ctx.state.turn
    attached: list[Json] = []
    if turn and ctx.runtime.now - call.started_at < ctx.preset.tool_limit_ms:
        if not ctx.process.steers:
            attached = steering.attachments(ctx, len(jsonrpc.encode(tools.as_json(outcome))))
            if isinstance(outcome, dict) and steering.due(ctx):
                outcome = outcome | {"more_mail": tools.MORE_MAIL}
        elif not ctx.process.shows_tool_calls:  # else its own word counts: that is in order with its output
            turn.waves.tool_finished()
        turn.active_at = ctx.runtime.now
        turn.waves.tool_returned()
    tool_calls.reply(ctx, call, outcome, attached)


def send_progress(ctx: Context) -> None:
    """Some agents give a call longer as long as it shows signs of life."""
    for call in ctx.state.calls.values():
        if call.child and call.progress_token:
            params = tools.progress(call.progress_token, ctx.runtime.now - call.started_at)
            ctx.send(frames.Write(call.stream, jsonrpc.notification("notifications/progress", params)))
            ctx.arm("progress", PROGRESS_MS)
