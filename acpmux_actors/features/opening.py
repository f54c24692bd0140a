"""`session open`: lending a conversation to the agent's own program, which only one process may have."""

from acpmux_actors.actors import hooks
from acpmux_actors.actors import messages as m
from acpmux_actors.actors.operations import Call, operation
from acpmux_actors.actors.session import pausing
from acpmux_actors.actors.session.actor import HANDLERS
from acpmux_actors.actors.session.agent import process
from acpmux_actors.actors.session.context import Context
from acpmux_actors.core import names
from acpmux_actors.core.errors import Refusal
from acpmux_actors.core.mail import Asker
from acpmux_actors.core.state import OpenedElsewhere, Pause, SessionState
from acpmux_actors.presets import preset_for, program_for
from acpmux_actors.protocol import wire

PAUSE_REASON = "it is open in its agent's own program"
CUT_SHORT = "the person took this conversation over for a while. Take account of what was said since."


class Release(m.Message, frozen=True):
    asker: Asker


class TakeBack(m.Message, frozen=True):
    pass


class OwnProgram(wire.Open):
    argv: list[str]
    cwd: str
    env: dict[str, str]  # its harness's, as config.json has them


@operation("_acpmux/release")
def release(call: Call, params: wire.Target) -> OwnProgram:
    """Answers once the session is paused and its process has gone."""
    call.begin_work()
    state, settings = call.find(params.session_id), call.runtime.settings
    preset = preset_for(state.harness, settings, state.recognised)
    entry = settings.harnesses.get(state.harness)
    program = preset.program if state.recognised else program_for(state.harness, settings)
    argv = preset.own_program(program, state.conversation or "")
    if (why := _why_not(state)) or not argv:
        why = why or f"acpmux knows no terminal program for the {state.harness} harness"
        advice = f"{state.name} cannot be opened: {why}. Write to it with `acpmux send {state.name}`."
        raise Refusal("open.failed", advice)
    call.tell(state.id, Release(call.asker))
    call.on_hangup = state.id, TakeBack()
    return call.later(lambda _: OwnProgram(argv, state.cwd, entry.env if entry else {}))


def _why_not(state: SessionState) -> str | None:
    if state.host:
        return f"its conversation is on {state.host}"
    if state.policy == "sandboxed":
        return "the settings that it may have written would run outside its sandbox"
    if not (state.conversation and (state.has_history or state.turn)):
        return "it has no conversation yet"
    if not names.is_valid(state.conversation):  # which the agent chose, and must not pass for an option
        return "its agent gave the conversation an id that no command line can take"
    if state.branch and state.work and not state.work.has_worktree:
        return "its worktree has been removed"
    return None


@operation("_acpmux/take_back")
def take_back(call: Call, params: wire.Target) -> wire.Ok:
    state = call.find(params.session_id)
    call.ask(state.id, TakeBack())
    call.lend_environment(state.name)
    return wire.Ok()


def _release(ctx: Context, message: Release) -> None:
    state = ctx.state
    if state.opened:
        advice = f"{state.name} is open already. If that has ended, run `acpmux session resume {state.name}`."
        raise Refusal("open.failed", advice)
    state.opened, state.prompted_to = OpenedElsewhere(ctx.runtime.new_id("pause"), message.asker), 0
    pausing.pause(ctx, Pause(PAUSE_REASON, state.opened.act))
    if state.turn:
        pausing.suspend(ctx, CUT_SHORT)


@hooks.while_opened
def let_go(ctx: Context) -> None:
    state = ctx.state
    if state.process and not state.turn:
        process.stop(ctx)
    elif state.opened and state.opened.asker and not (state.process or state.turn):
        ctx.runtime.answer(state.opened.asker, wire.Ok())
        state.opened.asker = None


def _take_back(ctx: Context, _: TakeBack) -> None:
    if opened := ctx.state.opened:
        pausing.end_opening(ctx)
        pausing.lift(ctx, m.Lift(opened.act))


@hooks.removed
def removed(ctx: Context) -> None:
    pausing.end_opening(ctx)


HANDLERS.update({Release: _release, TakeBack: _take_back})
