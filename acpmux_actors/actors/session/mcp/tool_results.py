"""Answering a tool call, with any mail that goes along."""

import msgspec

from acpmux_actors.actors import messages as m
from acpmux_actors.actors.session.context import Context
from acpmux_actors.actors.session.mail import steering
from acpmux_actors.actors.session.mcp import tool_calls
from acpmux_actors.core.errors import Refusal
from acpmux_actors.core.vocabulary import Json
from acpmux_actors.protocol import jsonrpc, tools


def answered(ctx: Context, message: m.Answered) -> None:
    if message.ticket in ctx.state.calls:
        result = message.result.result if isinstance(message.result, m.Born) else message.result
        finish(ctx, message.ticket, result if isinstance(result, Refusal) else msgspec.to_builtins(result))


def finish(ctx: Context, ticket: str, outcome: Json | Refusal) -> None:
    call, turn = ctx.state.calls.pop(ticket), ctx.state.turn
    attached: list[Json] = []
    if turn and ctx.runtime.now - call.started_at < ctx.preset.tool_limit_ms:
        if not ctx.process.steers:
            attached = steering.attachments(ctx, len(jsonrpc.encode(tools.as_json(outcome))))
            if isinstance(outcome, dict) and steering.due(ctx):
                outcome = outcome | {"more_mail": tools.MORE_MAIL}
        elif not ctx.process.shows_tool_calls:  # else its own word counts: that is in order with its output
            turn.instalments.tool_finished()
        turn.note_activity(ctx.runtime.now)
        turn.instalments.tool_returned()
    tool_calls.reply(ctx, call, outcome, attached)
