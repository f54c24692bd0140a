"""The MCP server that the agent sees. Its tools are operations."""

from functools import cache

from acpmux_actors.actors.caller import Caller
from acpmux_actors.actors.operations import TOOLS, Call
from acpmux_actors.actors.session.context import Context
from acpmux_actors.actors.session.mcp import tool_calls
from acpmux_actors.core.errors import Refusal
from acpmux_actors.core.mail import Asker
from acpmux_actors.core.state import ToolCall
from acpmux_actors.core.vocabulary import Json
from acpmux_actors.protocol import acp, frames, jsonrpc, tools


def read(ctx: Context, frame: frames.Lines) -> None:
    for line in jsonrpc.mend(frame.data).split(b"\n")[:-1]:
        request = jsonrpc.RpcMessage()
        try:
            if line.strip():
                request = jsonrpc.read_request(line)
                result = _serve(ctx, frame.stream, request)
                if result is not None and request.id:
                    ctx.send(frames.Write(frame.stream, jsonrpc.response(request.id, result)))
        except Refusal as refusal:
            if request.id or not request.method:
                ctx.send(frames.Write(frame.stream, jsonrpc.response(request.id, refusal)))


def _serve(ctx: Context, stream: str, request: jsonrpc.RpcMessage) -> object:
    match request.method:
        case "tools/call" if request.id:
            _call(ctx, stream, request)
        case "initialize":
            ctx.state.tools_connected = True
            version = acp.loose(request.params).get("protocolVersion")
            return tools.greeting(ctx.state.name, ctx.is_open_task, version)
        case "tools/list":
            return {"tools": listing()}
        case "ping":
            return {}
        case "notifications/cancelled":
            tool_calls.drop_all_on(ctx, stream, jsonrpc.encode(acp.loose(request.params).get("requestId")))
        case str():
            raise Refusal("method.unknown", f"acpmux has no {request.method}.")
    return None


def _call(ctx: Context, stream: str, request: jsonrpc.RpcMessage) -> None:
    params = jsonrpc.parse(request.params, tools.CallParams, "tools/call")
    runtime, state = ctx.runtime, ctx.state
    asker = Asker(runtime.new_id("call"), state.id)
    state.calls[asker.ticket] = call = ToolCall(
        stream=stream, request_id=bytes(request.id), started_at=runtime.now
    )
    if params.meta and params.meta.progress_token:
        call.progress_token = bytes(params.meta.progress_token)
    if state.turn:
        # A call comes by another pipe than the end of a turn, and so may be late, from one that was cut.
        state.turn.has_output |= not state.last or state.last.outcome == "completed"
        state.turn.instalments.calls_made += 1
    if params.name not in TOOLS:
        advice = f"There is no tool {params.name[:80]!r}. Use: {', '.join(TOOLS)}."
        runtime.answer(asker, Refusal("tool.unknown", advice))
    elif state.creation:
        runtime.answer(
            asker, Refusal("turn.ended", "This session is still starting. Call the tool in a turn.")
        )
    else:
        tool_call = Call(runtime, Caller.agent(state), asker)
        runtime.run_outside(lambda: TOOLS[params.name].run(tool_call, params.name, params.arguments))


@cache
def listing() -> list[Json]:
    return [tools.describe(name, tool.params, tool.reads_only) for name, tool in TOOLS.items()]
