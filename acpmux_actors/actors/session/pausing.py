"""Cancelling, pausing and resuming."""

from msgspec.structs import replace

from acpmux_actors.actors import messages as m
from acpmux_actors.actors.session.context import Context
from acpmux_actors.actors.session.turn import turn_end
from acpmux_actors.core import guards
from acpmux_actors.core.errors import Refusal
from acpmux_actors.core.mail import Mail
from acpmux_actors.core.state import Pause
from acpmux_actors.protocol import events


def refusal(ctx: Context) -> Refusal:
    state = ctx.state
    assert state.paused
    return Refusal(
        "session.paused",
        f"{state.name} is paused: {state.paused.reason}. The person can lift that with "
        f"`acpmux session resume {state.name}`.",
    )


def cancel(ctx: Context, message: m.Cancel) -> None:
    shared = pause(ctx, message.pause)
    if message.tree:
        ctx.tell_below(m.Cancel(shared))
    ctx.state.prompted_to = 0
    turn_end.cancel(ctx)


def pause_tree(ctx: Context, message: m.PauseTree) -> None:
    state = ctx.state
    was_paused, shared = state.paused, pause(ctx, message.pause)
    if not state.parent_id:
        live = ctx.runtime.store.live(state.name)
        if not was_paused or any(each.at_work and not each.paused for each in live):
            ctx.notify("tree_paused", reason=shared.reason)
        ctx.tell_below(m.PauseTree(shared, message.cuts_turns))
    if message.cuts_turns and state.turn:
        suspend(ctx, "the tree had used up its budget. The person has let it go on.")


def suspend(ctx: Context, why: str) -> None:
    """Cancels the turn, whose work goes on when the pause is lifted."""
    turn = ctx.turn
    if not (turn.cancelled or turn.is_past_budget or (turn.ending and not turn.extended)):
        ctx.state.backoff.resume = why
        turn_end.cancel(ctx)
        turn.is_suspended = True


def pause(ctx: Context, pause: Pause) -> Pause:
    """Returns the pause for its descendants, which resuming this session will lift too."""
    if not ctx.state.paused:
        ctx.state.paused = pause
        ctx.note("paused", pause.reason)
        ctx.tell_tree(m.Changed())
    return replace(pause, act=ctx.state.paused.act)


def resume(ctx: Context, message: m.Resume) -> None:
    """Lifts the pause here, and on each descendant that the same act paused; with `tree`, on all."""
    ctx.tell_tree(m.PersonActed())
    end_opening(ctx)
    if ctx.state.paused and not ctx.state.parent_id:
        ctx.tell_tree(m.RenewBudget())
    _lift_with_descendants(ctx, every=message.tree)


def end_opening(ctx: Context) -> None:
    if opened := ctx.state.opened:
        ctx.state.opened = None
        ctx.runtime.answer(opened.asker, Refusal("open.failed", f"{ctx.state.name} was resumed meanwhile."))


def heed_prompt(ctx: Context, prompt: Mail) -> None:
    """A prompt lifts a pause too. It renews no budget, so past one it gets just its own turn."""
    if (paused := ctx.state.paused) and not ctx.state.opened:
        if is_spent := guards.over_budget(ctx.runtime.store.tree(ctx.state.root_id)):
            ctx.state.prompted_to = prompt.id
        if not (is_spent and paused.cause == "budget"):
            _lift_with_descendants(ctx)


def _lift_with_descendants(ctx: Context, every: bool = False) -> None:
    if every:
        ctx.tell_below(m.Lift())
    elif ctx.state.paused:
        ctx.tell_below(m.Lift(ctx.state.paused.act))
    lift(ctx, m.Lift())


def lift(ctx: Context, message: m.Lift) -> None:
    state, paused = ctx.state, ctx.state.paused
    if (
        paused
        and not state.opened
        and message.act in (None, paused.act)
        and message.cause in (None, paused.cause)
    ):
        state.paused = None
        ctx.log("resumed", events.Msg())
        ctx.tell_tree(m.Changed())
        if not state.backoff.retry_at:
            state.backoff.renew(keep_resume=True)


def interrupt(ctx: Context, _: m.Interrupt) -> None:
    """An ancestor's: it pauses nothing, but what was already sent does not start the work again."""
    ctx.mailbox.mute_messages(ctx.mailbox.waiting.values())
    ctx.state.backoff.take_resume()
    if ctx.state.turn:
        ctx.turn.mutes_messages = True
        turn_end.cancel(ctx)
