"""Sorts what the host relays from an agent, and logs its output."""

from collections.abc import Callable
from itertools import islice

from acpmux_actors.actors import hooks
from acpmux_actors.actors import messages as m
from acpmux_actors.actors.operations import TOOLS
from acpmux_actors.actors.session import metering, notices, removal
from acpmux_actors.actors.session.agent import choices, handshake, parking, permissions, recovery, sandbox
from acpmux_actors.actors.session.context import Context
from acpmux_actors.actors.session.mail import steering
from acpmux_actors.actors.session.mcp import server, tool_calls
from acpmux_actors.actors.session.turn import settlement, stalls, turn_end
from acpmux_actors.core.errors import Refusal
from acpmux_actors.core.state import RunningCall
from acpmux_actors.protocol import acp, frames, jsonrpc
from acpmux_actors.protocol.transcript import LINE_CHARS, is_finished

NOISE_BYTES = 2_000
NOISE_NOTES = 100  # from the start of one turn to the next

# What an agent may ask of the daemon. A feature may add its own.
REQUESTS: dict[str, Callable[[Context, jsonrpc.RpcMessage], None]] = {
    "session/request_permission": permissions.ask
}


def host_said(ctx: Context, message: m.HostSaid) -> None:
    frame, agent = message.frame, ctx.state.process
    owner, _, relay = frame.stream.partition("/")
    if isinstance(frame, frames.WorktreeRemoved):
        removal.worktree_removed(ctx, frame)
    if isinstance(frame, frames.SettingsChanged):
        sandbox.settings_changed(ctx, frame)
    if not agent or agent.stream != owner:
        return  # a process that has been dropped
    match frame:
        case frames.Lines() if relay:
            server.read(ctx, frame)
        case frames.Lines():
            _read(ctx, frame.data)
        case frames.Closed():
            tool_calls.drop_all_on(ctx, frame.stream)
        case frames.Started():
            handshake.begin(ctx, frame)
        case frames.Located():
            permissions.located(ctx, relay, frame.places)
        case frames.Busy():
            parking.stay(ctx)
            stalls.spare(ctx)
        case frames.Exited():
            recovery.exited(ctx, frame)


def _read(ctx: Context, data: bytes) -> None:
    state = ctx.state
    noise = b""
    for item in acp.read_lines(data):
        if not state.process:
            break
        if isinstance(item, acp.Update):
            _update(ctx, item)
        elif isinstance(item, acp.Noise):
            noise = (noise + item.line[:NOISE_BYTES] + b"\n")[:NOISE_BYTES]
        elif item.method:
            _request(ctx, item)
        else:
            _response(ctx, item)
            if state.turn:  # at once, so that the rest of this read belongs to no turn
                settlement.settle_if_over(ctx)
    if noise.strip() and state.noise_notes < NOISE_NOTES:
        state.noise_notes += 1
        ctx.note("agent_noise", noise.decode(errors="replace").strip())


def _update(ctx: Context, update: acp.Update) -> None:
    state, turn = ctx.state, ctx.state.turn
    if ctx.process.phase == "opening" and update.kind in acp.HISTORY:
        return  # a replay of what the log already has
    if update.text and not turn and (ctx.process.requests or ctx.process.is_starting):
        ctx.note("agent_noise", update.text[:NOISE_BYTES])  # the adapter's remark on a request of ours
        return
    seq = ctx.log("session_update", update.json)
    state.last_output_at = ctx.runtime.now
    if update.kind in ("tool_call", "tool_call_update"):
        _follow_tool_call(ctx, update)
    if update.kind in ("tool_call", "tool_call_update", "usage_update"):
        _follow_context(ctx, update)
    if ctx.output.add(update):
        state.text_from = seq
    state.calls_from = (state.calls_from or seq) if ctx.output.tool_calls else 0
    if update.kind in ("tool_call", "tool_call_update"):
        _note_running_call(ctx)
        permissions.examine_early(ctx)
    if update.text and state.text_from:
        state.first_line, state.last_line = ctx.output.first_line, ctx.output.last_line
        if not turn:
            notices.hear_late_text(ctx)
    if update.kind == "available_commands_update":
        state.commands_at = seq
    if update.kind in ("current_mode_update", "config_option_update"):
        choices.note_update(ctx, update)
    if turn:
        _follow_turn(ctx, update)


def _follow_tool_call(ctx: Context, update: acp.Update) -> None:
    """A pending call does not yet say what it is: the model is still writing its arguments."""
    turn, finished = ctx.state.turn, is_finished(update)
    ctx.process.shows_tool_calls = True
    if not finished and (update.kind != "tool_call" or update.fields.get("status") == "pending"):
        return
    call = ctx.output.whole(update.fields)
    if ctx.preset.is_other_work(call, TOOLS):
        ctx.tell_tree(m.Progress())
        if turn:
            turn.waits = turn.timeouts = 0
    if turn and finished:
        if ctx.preset.is_our_call(call, TOOLS):
            turn.instalments.call_shown(failed=call["status"] == "failed")
        turn.instalments.tool_finished()


def _note_running_call(ctx: Context) -> None:
    before, ctx.state.running_call = ctx.state.running_call, None
    for key, call in islice(ctx.output.tool_calls.items(), 1):
        since = before.since if before and before.id == key[:LINE_CHARS] else ctx.runtime.now
        title = str(call.get("title") or "")
        ctx.state.running_call = RunningCall(key[:LINE_CHARS], title[:LINE_CHARS], since)


def _follow_context(ctx: Context, update: acp.Update) -> None:
    state, whole = ctx.state, ctx.output.whole(update.fields)
    if ctx.preset.has_compacted(whole, ctx.output.open_text, state.context_tokens):
        hooks.forgot.run(ctx)
    if update.kind == "usage_update":
        metering.updated(ctx, whole)
    elif update.kind == "tool_call" and state.turn and whole.get("kind") != "think":
        hooks.calling_tool.run(ctx)


def _follow_turn(ctx: Context, update: acp.Update) -> None:
    turn = ctx.turn
    if update.kind != "session_info_update":  # with which Codex says, without end, that it is reconnecting
        turn.note_activity(ctx.runtime.now)
    if "stall" not in ctx.state.deadlines:  # stallMs was 0 when the turn began
        stalls.watch(ctx)
    if update.kind in acp.MODEL_OUTPUT and not (turn.ending and turn.ending.outcome != "completed"):
        turn.has_output = True
        turn.is_mid_call = ctx.preset.reports_call_starts
        ctx.mailbox.drop_bodies(turn.instalments.model_spoke())
    if not update.fields:
        return
    preset = ctx.preset
    turn.has_hidden_error |= preset.signals_error(update.fields)
    if preset.signals_idle(update.fields):
        turn.went_idle()


def _request(ctx: Context, request: jsonrpc.RpcMessage) -> None:
    if request.method in REQUESTS and request.id:
        if ctx.state.turn and not ctx.turn.ending:
            ctx.turn.has_output = True  # an agent need not announce a call before it asks about it
        REQUESTS[request.method or ""](ctx, request)
    elif request.method == "$/cancel_request":
        permissions.withdraw(ctx, jsonrpc.encode(acp.loose(request.params).get("requestId")))
    elif request.id:
        ctx.write(jsonrpc.response(request.id, Refusal("method.unknown", f"acpmux has no {request.method}.")))


def _response(ctx: Context, response: jsonrpc.RpcMessage) -> None:
    turn, request_id = ctx.state.turn, bytes(response.id).decode()
    if turn and request_id == str(turn.request) and not turn.ending:
        turn_end.prompt_answered(ctx, response)
    elif turn and request_id == str(turn.instalments.request):
        steering.answered(ctx, response)
    elif request := ctx.process.requests.pop(request_id, None):
        if request.asker or (request.choice and not ctx.process.is_starting):
            choices.answered(ctx, request, response)
        elif ctx.process.is_starting:
            handshake.answered(ctx, request, response)
