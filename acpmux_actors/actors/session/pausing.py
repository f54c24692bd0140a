"""Cancelling, pausing and resuming."""

from msgspec.structs import replace

from acpmux_actors.actors import messages as m
from acpmux_actors.actors.session.context import Context
from acpmux_actors.actors.session.turn import turn_end
from acpmux_actors.core import guards
from acpmux_actors.core.errors import Refusal
from acpmux_actors.core.mail import Mail
from acpmux_actors.core.retry import Backoff
from acpmux_actors.protocol import events


def refusal(ctx: Context) -> Refusal:
    state = ctx.state
    assert state.paused
    return Refusal(
        "session.paused",
        f"{state.name} is paused: {state.paused.reason}. The person can lift that with "
        f"`acpmux session resume {state.name}`.",
    )


def halt(ctx: Context, message: m.Halt) -> None:
    state = ctx.state
    if message.tree:
        act = (state.paused or message.pause).act  # so that resuming here lifts all of it
        ctx.tell_below(m.Halt(replace(message.pause, act=act), message.cancel))
        live = ctx.runtime.archive.live(state.name)
        if not message.cancel and (
            not state.paused or any(each.at_work and not each.paused for each in live)
        ):
            ctx.notify("tree_paused", reason=message.pause.reason)
    if not state.paused:
        state.paused = message.pause
        ctx.note("paused", message.pause.reason)
    if message.cancel:
        state.prompted_to = 0
        turn_end.cancel(ctx)


def resume(ctx: Context, message: m.Resume) -> None:
    """Lifts the pause here, and on each descendant that the same act paused; with `tree`, on all."""
    ctx.tell_tree(m.PersonActed())
    if ctx.state.paused and not ctx.state.parent_id:
        ctx.tell_tree(m.RenewBudget())
    _lift_with_descendants(ctx, every=message.tree)


def heed_prompt(ctx: Context, prompt: Mail) -> None:
    """A prompt lifts a pause too. It renews no budget, so past one it gets just its own turn."""
    if paused := ctx.state.paused:
        tree = ctx.runtime.archive.tree(ctx.state.root_id)
        if is_spent := bool(tree and guards.over_budget(tree)):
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
    if paused and message.act in (None, paused.act) and message.cause in (None, paused.cause):
        state.paused = None
        ctx.log("resumed", events.Msg())
        if not state.backoff.retry_at:
            state.backoff = Backoff(resume=state.backoff.resume, resume_order=state.backoff.resume_order)


def interrupt(ctx: Context, _: m.Interrupt) -> None:
    """An ancestor's: it pauses nothing, but what was already sent does not start the work again."""
    ctx.mailbox.mute_messages(ctx.mailbox.waiting.values())
    ctx.state.backoff.resume = None
    if ctx.state.turn:
        ctx.turn.mutes_messages = True
        turn_end.cancel(ctx)
