"""The agent's open calls to acpmux's tools, and how they end without a result."""

from acpmux_actors.actors import messages as m
from acpmux_actors.actors.session.context import Context
from acpmux_actors.core.errors import Refusal
from acpmux_actors.core.state import ToolCall
from acpmux_actors.core.vocabulary import Json
from acpmux_actors.protocol import frames, jsonrpc, tools

PROGRESS_MS = 10_000


def reply(ctx: Context, call: ToolCall, outcome: Json | Refusal, attached: list[Json]) -> None:
    failed = isinstance(outcome, Refusal)
    if failed and ctx.state.turn:
        ctx.turn.instalments.errors_to_show += 1
    result = tools.result(tools.as_json(outcome), attached, failed)
    ctx.send(frames.Write(call.stream, jsonrpc.response(call.request_id, result)))


def drop(ctx: Context, ticket: str) -> ToolCall:
    call = ctx.state.calls.pop(ticket)
    if call.child:
        ctx.tell_tree(m.Abandon(call.child))
    return call


def drop_all_on(ctx: Context, stream: str, request_id: bytes | None = None) -> None:
    for ticket, call in list(ctx.state.calls.items()):
        if call.stream == stream and request_id in (None, call.request_id):
            drop(ctx, ticket)
            if ctx.state.turn:
                ctx.turn.instalments.calls_made -= 1


def end_all(ctx: Context) -> None:
    """Ends the calls that can last: the others are answered within their step."""
    for ticket, call in list(ctx.state.calls.items()):
        if call.wait_until is not None and ctx.state.paused and ctx.state.process:
            reply(ctx, drop(ctx, ticket), tools.wait_result("paused"), [])
        elif call.child or call.wait_until is not None:
            drop(ctx, ticket)
            if ctx.state.process:
                reply(ctx, call, Refusal("turn.ended", "The turn that made this call has ended."), [])


def send_progress(ctx: Context) -> None:
    """Some agents give a call longer as long as it shows signs of life."""
    for call in ctx.state.calls.values():
        if call.child and call.progress_token:
            params = tools.progress(call.progress_token, ctx.runtime.now - call.started_at)
            ctx.send(frames.Write(call.stream, jsonrpc.notification("notifications/progress", params)))
            ctx.arm("progress", PROGRESS_MS)
