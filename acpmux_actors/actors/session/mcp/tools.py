"""The MCP server that the agent sees, and what each of its tools does."""

from collections.abc import Callable
from typing import Any

from acpmux_actors.actors import messages as m
from acpmux_actors.actors.caller import Caller
from acpmux_actors.actors.session import creation
from acpmux_actors.actors.session.context import Context
from acpmux_actors.actors.session.mcp import tool_calls, tool_results, waits
from acpmux_actors.core import names
from acpmux_actors.core.errors import Refusal
from acpmux_actors.core.limits import REPORT_CHARS
from acpmux_actors.core.mail import Asker, Mail, Provenance
from acpmux_actors.core.state import Offer, ToolCall
from acpmux_actors.protocol import acp, frames, jsonrpc, tools

FRAME_BYTES = 1024  # of a page, for all but its items


def read(ctx: Context, frame: frames.Lines) -> None:
    for line in jsonrpc.mend(frame.data).split(b"\n")[:-1]:
        request = jsonrpc.Message()
        try:
            if line.strip():
                request = jsonrpc.read_request(line)
                result = _serve(ctx, frame.stream, request)
                if result is not None and request.id:
                    ctx.send(frames.Write(frame.stream, jsonrpc.response(request.id, result)))
        except Refusal as refusal:
            if request.id or not request.method:
                ctx.send(frames.Write(frame.stream, jsonrpc.response(request.id, refusal)))


def _serve(ctx: Context, stream: str, request: jsonrpc.Message) -> object:
    match request.method:
        case "tools/call" if request.id:
            _call(ctx, stream, request)
        case "initialize":
            ctx.state.tools_connected = True
            return tools.greeting(ctx.state.name, acp.loose(request.params).get("protocolVersion"))
        case "tools/list":
            return {"tools": tools.listing()}
        case "ping":
            return {}
        case "notifications/cancelled":
            tool_calls.drop_all_on(ctx, stream, jsonrpc.encode(acp.loose(request.params).get("requestId")))
        case str():
            raise Refusal("method.unknown", f"acpmux has no {request.method}.")
    return None


def _call(ctx: Context, stream: str, request: jsonrpc.Message) -> None:
    params = jsonrpc.parse(request.params, tools.CallParams, "tools/call")
    runtime, state = ctx.runtime, ctx.state
    asker = Asker(runtime.new_id("call"), state.id)
    state.calls[asker.ticket] = call = ToolCall(
        stream=stream, request_id=bytes(request.id), started_at=runtime.now
    )
    if params.meta and params.meta.progress_token:
        call.progress_token = bytes(params.meta.progress_token)
    if state.turn:
        state.turn.has_output = True
        state.turn.waves.calls_made += 1
    try:
        if params.name not in tools.TOOLS:
            raise Refusal(
                "tool.unknown", f"There is no tool {params.name[:80]!r}. Use: {', '.join(tools.TOOLS)}."
            )
        if state.creation:
            raise Refusal("turn.ended", "This session is still starting. Call the tool in a turn.")
        arguments = jsonrpc.parse(params.arguments, tools.TOOLS[params.name], params.name)
        HANDLERS[type(arguments)](ctx, arguments, asker)
    except Refusal as refusal:
        runtime.answer(asker, refusal)


def _agent(ctx: Context, args: tools.Agent, asker: Asker) -> None:
    runtime = ctx.runtime
    if ctx.state.turn and ctx.turn.cancelled and not ctx.state.paused:
        raise Refusal("turn.ended", "This turn has been cancelled. End it.")
    child = ctx.state.calls[asker.ticket].child = runtime.new_id("s")
    order = m.Create(
        id=child,
        asker=asker,
        by_agent=True,
        name=args.name,
        harness=args.harness,
        model=args.model,
        cwd=args.cwd,
        host=args.host,
        worktree=args.worktree,
        with_changes=args.with_changes,
        first_mail=Mail.of_text(
            runtime.new_id("m"), args.message, Provenance("subsession_message", ctx.state.name)
        ),
    )
    creation.create_child(ctx, order)
    tool_results.send_progress(ctx)


def _send_message(ctx: Context, args: tools.SendMessage, asker: Asker) -> None:
    state, runtime = ctx.state, ctx.runtime
    if args.target is not None:
        target_id, target = Caller.agent(state).resolve(runtime.archive, args.target)
    elif state.parent_id:
        target_id, target = state.parent_id, str(names.parent_of(state.name))
    else:
        raise Refusal("session.not_found", "You are the root and have no parent. Name a target.")
    state.calls[asker.ticket].target = target
    provenance = Provenance.of_message(state.name, target)
    mail = Mail.of_text(asker.ticket, args.message, provenance, wake=args.wake, steer=True)
    runtime.tell(target_id, m.Deliver(mail, asker, state.root_id))


def _wait_agent(ctx: Context, args: tools.WaitAgent, asker: Asker) -> None:
    waits.begin(ctx, ctx.state.calls[asker.ticket], args.timeout_ms)


def _interrupt_agent(ctx: Context, args: tools.InterruptAgent, asker: Asker) -> None:
    runtime = ctx.runtime
    target = runtime.archive.find(Caller.agent(ctx.state).look_up(runtime.archive, args.target)[0])
    names.check_descendant(target.name, ctx.state.name)
    runtime.tell(target.id, m.Interrupt())
    working = runtime.archive.at_work_below(target.name)
    runtime.answer(asker, {"target": target.name, "status": target.status, "descendants": working})


def _list_agents(ctx: Context, args: tools.ListAgents, asker: Asker) -> None:
    archive, root = ctx.runtime.archive, names.root_of(ctx.state.name)
    tree = archive.tree(ctx.state.root_id)
    assert tree
    agents = [
        {"name": each.name, "status": each.status}
        | ({"paused": each.paused.reason} if each.paused else {})
        | ({"branch": each.branch} if each.branch else {})
        for each in archive.published(root)
    ]
    active = sum(each.holds_slot for each in archive.live(root))
    shown, next_offset = tools.page(agents, args.offset, _page_bytes(ctx))
    more = {"total": len(agents), "next_offset": next_offset} if next_offset else {}
    ctx.runtime.answer(asker, {"agents": shown, "capacity": tree.capacity, "active": active, **more})


def _page_bytes(ctx: Context) -> int:
    return min(ctx.preset.result_bytes, REPORT_CHARS) - FRAME_BYTES


def _read_agent(ctx: Context, args: tools.ReadAgent, asker: Asker) -> None:
    target = Caller.agent(ctx.state).find(ctx.runtime.archive, args.target)
    text = ctx.runtime.archive.reply(target)
    shown, next_offset = tools.page(text, args.offset, _page_bytes(ctx) - 2 * len(target.name))
    page = {
        "target": target.name,
        "note": f"`text` was written by {target.name}, not by the person.",
        "outcome": target.last and target.last.outcome,
        "text": shown,
        "total": len(text),
        "next_offset": next_offset,
    }
    ctx.runtime.answer(asker, page)


def _offer_session(ctx: Context, args: tools.OfferSession, asker: Asker) -> None:
    state, runtime = ctx.state, ctx.runtime
    offer = Offer.by(state, runtime.new_id("offer"), args.title, args.prompt, runtime.now)
    runtime.tell(m.FORUM, m.MakeOffer(offer, asker))


HANDLERS: dict[type, Callable[[Context, Any, Asker], None]] = {
    tools.Agent: _agent,
    tools.SendMessage: _send_message,
    tools.WaitAgent: _wait_agent,
    tools.InterruptAgent: _interrupt_agent,
    tools.ListAgents: _list_agents,
    tools.ReadAgent: _read_agent,
    tools.OfferSession: _offer_session,
}
