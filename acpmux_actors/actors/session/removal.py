"""Removing a session: its subtree first, then its turn, its process and its rows."""

from acpmux_actors.actors import messages as m
from acpmux_actors.actors.session.agent import process
from acpmux_actors.actors.session.context import Context
from acpmux_actors.actors.session.turn import turn_end
from acpmux_actors.core import names
from acpmux_actors.core.errors import Refusal
from acpmux_actors.core.mail import PromptResult
from acpmux_actors.core.retry import Backoff
from acpmux_actors.core.state import Removal
from acpmux_actors.protocol import frames, wire


def remove(ctx: Context, message: m.Remove) -> None:
    state, runtime = ctx.state, ctx.runtime
    if state.creation:
        runtime.answer(state.creation.asker, Refusal("start.failed", "Its parent was removed."))
        return erase(ctx)
    if not state.removal:
        below = runtime.archive.below(state.name)
        children = [child for child, name in below if names.parent_of(name) == state.name]
        state.removal = Removal(askers=[], children=children)
        for child in children:
            runtime.tell(child, m.Remove())
    if message.asker:
        state.removal.askers.append(message.asker)
    return turn_end.cancel(ctx)


def child_removed(ctx: Context, message: m.ChildRemoved) -> None:
    if ctx.state.removal and message.id in ctx.state.removal.children:
        ctx.state.removal.children.remove(message.id)


def finish_if_ready(ctx: Context) -> None:
    state, removal = ctx.state, ctx.state.removal
    assert removal
    if state.turn:
        return
    if state.process and state.process.reachable:
        process.stop(ctx)
    elif not removal.children:
        erase(ctx)
        for asker in removal.askers:
            ctx.runtime.answer(asker, wire.SessionsRemoved(kept=[]))


def erase(ctx: Context) -> None:
    state, runtime = ctx.state, ctx.runtime
    process.drop(ctx)
    if state.branch and not _is_directory_shared(ctx):
        ctx.send(frames.RemoveWorktree(state.branch))
    removed = PromptResult(
        error=f"{state.name} was removed before it took this message.", reason="session.not_found"
    )
    for prompt_id in ctx.mailbox.by_prompt_id:
        ctx.answer_prompt(prompt_id, removed)
    if state.parent_id:
        runtime.tell(state.parent_id, m.ChildRemoved(state.id))
    runtime.tell(m.FORUM, m.Forget(state.id))
    state.admitted, state.claim, state.creation, state.backoff, state.deadlines = (
        False,
        None,
        None,
        Backoff(),
        {},
    )
    runtime.batch.removed.append(state)
    runtime.batch.durable = runtime.batch.is_last = ctx.is_gone = True


def _is_directory_shared(ctx: Context) -> bool:
    """A fork or an accepted offer may still work in this session's worktree."""
    state = ctx.state
    return not state.creation and any(
        root.cwd == state.cwd for root in ctx.runtime.archive.roots_after(state)
    )
