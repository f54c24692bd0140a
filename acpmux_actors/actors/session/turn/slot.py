"""A session's claim on a slot, and its taking and release."""

from acpmux_actors.actors import messages as m
from acpmux_actors.actors.session.context import Context
from acpmux_actors.core.mail import Mail
from acpmux_actors.core.roster import PAST_BUDGET
from acpmux_actors.protocol import events


def claim(ctx: Context) -> tuple[int, int] | None:
    state, backoff = ctx.state, ctx.state.backoff
    if state.removal or backoff.retry_at:
        return None
    prompt = ctx.mailbox.next_prompt() if state.prompted_to else None
    if prompt and passes_budget(ctx, prompt):
        return PAST_BUDGET, prompt.order
    if state.paused:
        return None
    mail = ctx.mailbox.claim()
    if backoff.resume and (not mail or mail > (1, backoff.resume_order)):
        return 1, backoff.resume_order
    return mail


def passes_budget(ctx: Context, mail: Mail) -> bool:
    paused = ctx.state.paused
    return mail.from_person and mail.id <= ctx.state.prompted_to and (not paused or paused.cause == "budget")


def admitted(ctx: Context, _: m.Admitted) -> None:
    state = ctx.state
    state.admitted, state.claim = True, None
    if state.parent_id:
        ctx.log("slot_taken", events.SlotTaken(waited_since=state.claimed_at))


def release(ctx: Context, unused: bool = False) -> None:
    ctx.state.admitted = False
    if ctx.state.parent_id:
        ctx.log("slot_released", events.Msg())
    if unused:
        ctx.tell_tree(m.SlotUnused())
