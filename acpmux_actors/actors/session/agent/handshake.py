"""From a new process to a conversation that can take a prompt: initialize, open or restore, set choices."""

from acpmux_actors import __version__
from acpmux_actors.actors import hooks
from acpmux_actors.actors import messages as m
from acpmux_actors.actors.session import creation, metering
from acpmux_actors.actors.session.agent import choices, deleted_worktree, extract, process
from acpmux_actors.actors.session.context import Context
from acpmux_actors.actors.session.turn import retries
from acpmux_actors.core.process import AgentRequest
from acpmux_actors.core.retry import Failure
from acpmux_actors.core.vocabulary import Json
from acpmux_actors.presets import preset_for, recognise
from acpmux_actors.protocol import acp, frames, jsonrpc, tools
from acpmux_actors.protocol.acp import dig
from acpmux_actors.protocol.options import MODE


def begin(ctx: Context, started: frames.Started) -> None:
    state = ctx.state
    if ctx.process.phase != "starting":
        return
    ctx.process.pid, ctx.process.relay, ctx.process.cwd = started.pid, started.relay, started.cwd
    if state.branch and (work := state.work) and not work.has_worktree:
        state.cwd, work.has_worktree, work.is_deleted = started.cwd, True, False
        work.base = work.offered = started.commit or work.base
        if not state.parent_id:  # a fork's work lands in the person's repository too
            is_copy = work.lands and ctx.runtime.store.tree(state.id).is_copy
            work.source = started.source or (state.repository if is_copy else work.source)
        state.left_out = started.left_out or state.left_out
    elif state.work and state.work.is_deleted:
        deleted_worktree.replaced(ctx, started.recovered)
    ctx.arm("start", ctx.runtime.settings.agent_start_timeout_ms)
    client = {"name": "acpmux", "version": __version__}
    offered = {"clientCapabilities": {"elicitation": {"form": {}}}, "clientInfo": client}
    _ask(ctx, "initialize", {"protocolVersion": acp.VERSION, **offered})


def fail(ctx: Context, message: str, reason: str = "start.failed", **data: object) -> None:
    process.drop(ctx)
    if ctx.state.creation:
        creation.fail(ctx, message, reason, **data)
    else:
        retries.fail_start(ctx, Failure("lasting", message, reason=reason))


def _fail_on_login(ctx: Context, failure: Failure) -> None:
    process.drop(ctx)
    if not ctx.state.creation:
        return retries.fail_start(ctx, Failure("lasting", failure.message, needs=failure.needs))
    if ctx.state.parent_id:
        retries.doubt_login(ctx)
    return creation.fail(ctx, failure.message)


def start_again(ctx: Context) -> None:
    """A published session starts its next process when it advances."""
    process.drop(ctx)
    if ctx.state.creation:
        creation.start(ctx)


def answered(ctx: Context, request: AgentRequest, response: jsonrpc.RpcMessage) -> None:
    result = acp.loose(response.result)
    failure = ctx.preset.failure(acp.loose(response.error), ctx.runtime.now) if response.failed else None
    is_restore = request.method in ("session/resume", "session/load", "session/fork")
    if failure and failure.needs and (failure.reason == "auth.required" or not is_restore):
        _fail_on_login(ctx, failure)
    elif failure and is_restore:
        ctx.process.restore_error = failure.message
        _open(ctx, "session/new")
    elif failure:
        fail(ctx, choices.explain(ctx, request, failure.message))
    elif request.method == "initialize":
        _greeted(ctx, result)
    elif request.choice:
        choices.record(ctx, *request.choice, result)
        _choose_next(ctx)
    else:
        _opened(ctx, request.method, result)


def _ask(ctx: Context, method: str, params: Json) -> None:
    """Never stored, since it may carry a client's secrets: a new daemon starts the process again instead."""
    ctx.process.requests[str(ctx.request(method, params, secret=True))] = AgentRequest(method=method)


def _greeted(ctx: Context, result: Json) -> None:
    state, agent = ctx.state, ctx.process
    if (version := result.get("protocolVersion")) != acp.VERSION:
        return fail(
            ctx, f"The agent speaks ACP version {version!r}, and acpmux speaks version {acp.VERSION}."
        )
    if not preset_for(state.harness, ctx.runtime.settings).program and recognise(result) != state.recognised:
        state.recognised = recognise(result)  # a wrapper hid it, so it has started without its preset
        return start_again(ctx)
    offered = dig(result, "agentCapabilities", "sessionCapabilities")
    agent.steers = dig(result, "_meta", "steering", "supported") is True
    if dig(offered, "resume") is not None:
        agent.restore_method = "session/resume"
    elif dig(result, "agentCapabilities", "loadSession") is True:
        agent.restore_method = "session/load"
    agent.become("opening")
    source = creation.fork_source(ctx)
    can_fork = dig(offered, "fork") is not None and not (state.branch and ctx.preset.fork_keeps_directory)
    if source and source.has_history and source.conversation and can_fork:
        return _open(ctx, "session/fork", source.conversation)
    if state.has_history and state.conversation and agent.restore_method:
        return _open(ctx, agent.restore_method, state.conversation)
    return _open(ctx, "session/new")


def _open(ctx: Context, method: str, conversation: str | None = None) -> None:
    command, *args = ctx.process.relay
    ours = {"name": tools.SERVER, "command": command, "args": args, "env": []}
    theirs = ctx.runtime.secrets.mcp_servers.get(ctx.state.id, [])
    params: Json = {"cwd": ctx.process.cwd, "mcpServers": [ours, *theirs]}
    if conversation:
        params["sessionId"] = conversation
    if meta := ctx.preset.session_meta(ctx.process.asking, sandboxed=ctx.state.policy == "sandboxed"):
        params["_meta"] = meta
    _ask(ctx, method, params)


def _opened(ctx: Context, method: str, result: Json) -> None:
    state, agent = ctx.state, ctx.process
    if method in ("session/new", "session/fork"):
        if not isinstance(conversation := result.get("sessionId"), str):
            return fail(ctx, f"The agent answered {method} without a sessionId. Check that it speaks ACP.")
        source = creation.fork_source(ctx) or state
        if method == "session/new" and source.has_history:
            extract.enqueue(ctx, source)
            if source is state:
                state.context_lost = True
                hooks.forgot.run(ctx)
                cause = (
                    "The agent cannot restore a conversation." if state.conversation else "It was imported."
                )
                ctx.note("context_lost", agent.restore_error or cause)
        metering.opened(ctx, source if method == "session/fork" else None)
        state.conversation, state.has_history = conversation, method == "session/fork"
    if (
        state.creation
        and not state.creation.fork_of
        and (why := choices.why_not_mode(ctx, state.choices.get(MODE)))
    ):
        return fail(ctx, why, "mode.unasked")
    agent.become("tuning")
    choices.note_options(ctx, result)
    agent.to_choose = list(choices.wanted(ctx) | state.choices)
    return _choose_next(ctx)


def priced(ctx: Context, _: m.Priced) -> None:
    metering.priced(ctx)
    if (agent := ctx.state.process) and agent.phase == "tuning" and not (agent.requests or agent.timed_out):
        _choose_next(ctx)


def _choose_next(ctx: Context) -> None:
    agent = ctx.process
    while agent.to_choose:
        if (key := agent.to_choose.pop(0)) in (wanted := choices.wanted(ctx)):
            return choices.ask(ctx, key, wanted[key])
    if metering.awaits_prices(ctx):
        return None
    if reason := metering.why_uncountable(ctx):
        return fail(ctx, reason, "budget.unsupported")
    agent.become("ready")
    ctx.state.backoff.started()
    ctx.disarm("start")
    return creation.publish(ctx) if ctx.state.creation else None
