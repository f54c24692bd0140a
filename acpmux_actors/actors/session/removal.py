"""Removing a session: its subtree first, then its turn, its process and its rows."""

from acpmux_actors.actors import hooks
from acpmux_actors.actors import messages as m
from acpmux_actors.actors.batch import Send
from acpmux_actors.actors.session.agent import process
from acpmux_actors.actors.session.context import Context
from acpmux_actors.actors.session.turn import turn_end
from acpmux_actors.core import names
from acpmux_actors.core.errors import Refusal
from acpmux_actors.core.mail import PromptResult
from acpmux_actors.core.state import LOCAL, KeptWorktree, Removal, SessionState
from acpmux_actors.protocol import frames, wire

HOST_PATIENCE_MS = 300_000  # for all that its host must do
RECONNECT_MS = 5_000  # in its place, while the link to another machine is down


def remove(ctx: Context, message: m.Remove) -> None:
    state, runtime = ctx.state, ctx.runtime
    if state.creation:
        runtime.answer(state.creation.asker, Refusal("start.failed", "Its parent was removed."))
        return discard(ctx)
    if not state.removal:
        state.removal = Removal(askers=[])
        _wait_for_host(ctx, is_down=bool(state.process and not state.process.reachable))
        ctx.tell_tree(m.Changed())  # the slots that this frees must not go to its tasks
    if message.asker:
        state.removal.askers.append(message.asker)
        runtime.tell_below(state.root_id, state.name, m.Remove(), origin=message.asker)
    return turn_end.cancel(ctx)


def _wait_for_host(ctx: Context, is_down: bool) -> None:
    ctx.arm("worktree", RECONNECT_MS if is_down and ctx.state.host else HOST_PATIENCE_MS)


def _has_given_up(state: SessionState) -> bool:
    return "worktree" not in state.deadlines


@hooks.link_changed
def follow_link(ctx: Context, message: m.LinkChanged) -> None:
    if ctx.state.removal:
        _wait_for_host(ctx, is_down=message.change == "down")


def child_removed(ctx: Context, message: m.ChildRemoved) -> None:
    if removal := ctx.state.removal:
        removal.kept += message.kept


def subtree_removed(ctx: Context, _: m.SubtreeRemoved | None = None) -> None:
    assert ctx.state.removal
    ctx.state.removal.is_last = True


def finish_if_ready(ctx: Context) -> None:
    state, removal = ctx.state, ctx.state.removal
    assert removal
    awaits_job = state.work and state.work.job and not (state.paused or _has_given_up(state))
    if state.turn or removal.awaits_host or awaits_job:
        return
    if state.process and state.process.reachable:
        process.stop(ctx)
    elif removal.is_last:
        _remove_worktree(ctx)
    elif not ctx.runtime.store.has_written_below(state.name):  # none is made below a removal
        if len(ctx.runtime.batch.removed) < 2 * ctx.runtime.slice_sessions:
            ctx.runtime.tell(state.id, m.SubtreeRemoved())
        else:  # or a long line of ancestors would all go in this step
            ctx.arm("subtree", 0)


def _remove_worktree(ctx: Context) -> None:
    """The last session to work in a worktree takes it along: a fork may outlast its source."""
    state, worktree = ctx.state, names.worktree_of(ctx.state.cwd)
    assert state.removal
    is_out_of_reach = state.process is not None or _has_given_up(state)
    process.drop(ctx)
    if not worktree:
        return _finish(ctx)
    users = (each for each in ctx.runtime.store.working_in(worktree[0]) if not _has_left(each, state))
    if first := next(users, None):
        staying = [each.name for each in (first, *users) if _stays(ctx, each)] if state.branch else []
        return _finish(ctx, f"it is the directory of {names.listed(staying)}" if staying else "")
    ctx.send(frames.RemoveWorktree(worktree[1], f"{state.id}.worktree"))
    state.removal.awaits_host = True
    return give_up_on_host(ctx) if is_out_of_reach else None


def _has_left(other: SessionState, state: SessionState) -> bool:
    return other.id == state.id or bool(other.removal and other.removal.awaits_host)


def _stays(ctx: Context, state: SessionState | None) -> bool:
    """It may have yet to hear that an ancestor is being removed."""
    while state and not state.removal:
        state = ctx.runtime.store.session(state.parent_id) if state.parent_id else None
    return state is None


def worktree_removed(ctx: Context, frame: frames.WorktreeRemoved) -> None:
    if ctx.state.removal and ctx.state.removal.awaits_host:
        _finish(ctx, frame.kept_because)


def link_changed(ctx: Context, message: m.LinkChanged) -> None:
    if (removal := ctx.state.removal) and removal.awaits_host:
        if message.change != "up" and message.detail:
            give_up_on_host(ctx)
        elif message.change == "lost":
            removal.awaits_host = False  # so it asks the new host


def give_up_on_host(ctx: Context) -> None:
    state = ctx.state
    if state.removal and state.removal.awaits_host:
        _finish(ctx, "its host has not answered. It goes once that does, unless it holds work")
    elif state.process:
        state.process.reachable = False
        turn_end.cancel(ctx)


def _finish(ctx: Context, kept_because: str = "") -> None:
    state, removal = ctx.state, ctx.state.removal
    assert removal
    if kept_because and (worktree := names.worktree_of(state.cwd)):
        removal.kept.append(KeptWorktree(state.name, worktree[1], worktree[0], kept_because))
    _erase(ctx, removal.kept)
    for asker in removal.askers:
        ctx.runtime.answer(asker, wire.SessionsRemoved(kept=removal.kept))


def discard(ctx: Context) -> None:
    """Of a session in preparation, which has done no work."""
    process.drop(ctx)
    if ctx.state.branch:
        ctx.send(frames.RemoveWorktree(ctx.state.branch))
    _erase(ctx, [])


def _erase(ctx: Context, kept: list[KeptWorktree]) -> None:
    state, runtime = ctx.state, ctx.runtime
    removed = PromptResult(
        error=f"{state.name} was removed before it took this message.", reason="session.not_found"
    )
    for prompt_id in ctx.mailbox.by_prompt_id:
        ctx.answer_prompt(prompt_id, removed)
    if not state.parent_id:
        runtime.batch.sends.append(Send(LOCAL, frames.ForgetTree(state.id)))
    hooks.removed.run(ctx)
    state.admitted, state.claim, state.creation, state.deadlines = False, None, None, {}
    state.backoff.renew()
    runtime.store.remove_session(state)
    runtime.batch.sessions.pop(state.id, None)
    runtime.batch.removed.append(state)
    runtime.batch.durable = ctx.is_gone = True
    if state.parent_id:
        runtime.tell(state.parent_id, m.ChildRemoved(kept))
