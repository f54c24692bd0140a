"""What a session does when its agent, its host or the daemon has gone."""

import shlex

from acpmux_actors.actors import hooks
from acpmux_actors.actors import messages as m
from acpmux_actors.actors.session import creation, removal
from acpmux_actors.actors.session.agent import deleted_worktree, handshake, process
from acpmux_actors.actors.session.context import Context
from acpmux_actors.actors.session.turn import retries, stalls, turn_end
from acpmux_actors.core.names import listed
from acpmux_actors.core.report import duration
from acpmux_actors.core.retry import Failure
from acpmux_actors.core.turn import Ending
from acpmux_actors.protocol import frames
from acpmux_actors.protocol.sandbox import UNAVAILABLE

RAW_BYTES = 1 << 20
EXIT_GRACE_MS = 5_000
CATCH_UP_MS = 2_000
FAULT_DELAY_MS = 10_000


def exited(ctx: Context, frame: frames.Exited) -> None:
    agent, turn = ctx.process, ctx.state.turn
    detail = stalls.cause(ctx) if turn and turn.is_given_up else frame.detail
    if frame.cause == "program.missing" and ctx.preset.program:
        detail = f"{detail.partition(';')[0]}. {ctx.preset.install}"  # a better remedy than the host's
    process.forget(ctx)
    if frame.cause in ("project.untrusted", "worktree.dirty"):
        return handshake.fail(
            ctx, _choice_needed(frame), frame.cause, directory=frame.directory, files=frame.files
        )
    if frame.cause == "cwd.missing" and ctx.is_open_task and ctx.state.is_mirrored and _may_move(ctx):
        return hooks.worktree_lost.run(ctx)
    if frame.cause == "cwd.missing" and deleted_worktree.can_replace(ctx):
        return _replace_worktree(ctx, frame)
    if frame.cause == UNAVAILABLE and agent.is_starting:
        return handshake.fail(ctx, detail, UNAVAILABLE)
    if agent.is_starting:
        return handshake.fail(ctx, f"{_timeout_text(ctx)} {detail}" if agent.timed_out else detail)
    if agent.phase == "ready":
        ctx.note("agent_exited", detail)
    if not turn:
        return None
    _end_turn(ctx, frame, detail)
    return retries.answer_open_prompts(ctx, detail) if frame.cause == "cwd.missing" else None


def _end_turn(ctx: Context, frame: frames.Exited, detail: str) -> None:
    turn = ctx.turn
    ending = Ending(outcome="errored", steer_unsent=(turn.instalments.request or 0) > frame.writes)
    if turn.request > frame.writes:
        ending.failure = Failure("busy", detail)
    elif frame.cause == "frame.too_large":
        turn.has_output = True  # that line was, so the prompt is not run again
        ending.failure = Failure("lasting", detail, reason=frame.cause)
    elif not turn.cancelled:
        ending.failure = Failure("passing", detail)
    else:
        ending.outcome, ending.stop_reason = "interrupted", "cancelled"
    turn_end.cut_short(ctx, ending)


def _may_move(ctx: Context) -> bool:
    work = ctx.state.work
    return bool(work and work.has_worktree and work.may_move and not ctx.state.removal)


def _replace_worktree(ctx: Context, frame: frames.Exited) -> None:
    deleted_worktree.discovered(ctx)
    if ctx.state.turn:
        _end_turn(ctx, frame, frame.detail)
        retries.end_delay(ctx)
    else:
        handshake.start_again(ctx)


def _choice_needed(frame: frames.Exited) -> str:
    files, directory = listed(frame.files or []), frame.directory
    if frame.cause == "worktree.dirty":
        return (
            f"{directory} has uncommitted edits ({files}), which a new worktree would not have. Commit them, "
            "or choose: --with-changes or --from-head (`with_changes`: true or false)."
        )
    return (
        f"{directory} has settings with which this agent would run commands unasked ({files}). "
        f"The person can read them, and allow that with `acpmux trust {shlex.quote(directory)}`."
    )


def start_timed_out(ctx: Context) -> None:
    """Waits a little for Exited, which has the end of the agent's stderr."""
    agent = ctx.process
    if agent.timed_out:
        return handshake.fail(ctx, _timeout_text(ctx))
    agent.timed_out = True
    agent.requests.clear()
    ctx.send(frames.Stop(agent.stream))
    return ctx.arm("start", EXIT_GRACE_MS)


def _timeout_text(ctx: Context) -> str:
    limit = duration(ctx.runtime.settings.agent_start_timeout_ms)
    return f"The agent was not ready within {limit}. Check that it speaks ACP, or raise agentStartTimeoutMs."


def adopt(ctx: Context, _: m.Adopt) -> None:
    state = ctx.state
    ctx.disarm("host")  # this daemon has yet to try it
    for deadline in ("cancel", "stall"):  # what would have met it may be waiting at the host
        if deadline in state.deadlines:
            state.deadlines[deadline] = max(state.deadlines[deadline], ctx.runtime.now + CATCH_UP_MS)
    if state.creation and not state.creation.asker.session:
        return creation.abandon(ctx, m.Abandon(state.id))  # the client that wanted it was cut off
    if state.process and state.process.is_starting:
        handshake.start_again(ctx)
    elif state.process:
        state.process.reachable = False
    return None


def link_changed(ctx: Context, message: m.LinkChanged) -> None:
    hooks.link_changed.run(ctx, message)
    agent = ctx.state.process
    if not agent:
        removal.link_changed(ctx, message)
        return
    if message.change == "lost":
        _host_lost(ctx, message.detail)
    elif message.change == "down" and agent.is_starting and agent.pid is None and message.detail:
        handshake.fail(ctx, message.detail)
    else:
        agent.reachable, agent.link_error = message.change == "up", message.detail or None
        turn = ctx.state.turn
        if turn and turn.cancelled and not agent.reachable:
            turn_end.cancel(ctx)
        elif turn and turn.ending and agent.reachable:
            ctx.arm("settle", turn_end.GRACE_MS)


def _host_lost(ctx: Context, detail: str) -> None:
    was_starting = ctx.process.is_starting
    process.forget(ctx)
    if was_starting:
        handshake.start_again(ctx)
    elif ctx.state.turn:
        when = ", and the turn is not run again" if ctx.turn.has_output else " before the agent had answered"
        cause = Failure("lasting", detail or f"The agent's host went away{when}.")
        turn_end.cut_short(ctx, Ending(outcome="interrupted", stop_reason="cancelled", failure=cause))


def fault(ctx: Context, message: m.Fault) -> None:
    """Whatever the lost input said, the agent and the session may now disagree, so the process goes."""
    state = ctx.state
    for deadline, at in state.deadlines.items():  # the input may have been its wakeup
        if at <= ctx.runtime.now:
            state.deadlines[deadline] = ctx.runtime.now + FAULT_DELAY_MS
    if isinstance(message.frame, frames.Lines):
        ctx.note("agent_noise", message.frame.data[:RAW_BYTES].decode(errors="replace"))
    if state.process and state.process.is_starting:
        return handshake.fail(ctx, message.detail)
    process.drop(ctx)
    if state.turn:
        failure = Failure("passing", message.detail, reason="internal")
        turn_end.cut_short(ctx, Ending(outcome="errored", failure=failure))
    return None
