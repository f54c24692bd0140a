"""Accepting mail, and changing what waits."""

from acpmux_actors.actors import hooks
from acpmux_actors.actors import messages as m
from acpmux_actors.actors.session import pausing
from acpmux_actors.actors.session.context import Context
from acpmux_actors.actors.session.mail import steering
from acpmux_actors.actors.session.turn import retries, slot, turn_end
from acpmux_actors.core.errors import Refusal
from acpmux_actors.core.mail import Mail, PromptResult
from acpmux_actors.core.names import parent_of
from acpmux_actors.core.vocabulary import Delivery
from acpmux_actors.protocol import wire


def deliver(ctx: Context, message: m.Deliver) -> None:
    mail, sender, state, runtime = message.mail, message.sender, ctx.state, ctx.runtime
    if state.removal:
        if mail.is_message or mail.from_person:
            raise Refusal("session.not_found", f"{state.name} is being removed.")
        return
    if (first := ctx.mailbox.by_prompt_id.get(mail.prompt_id)) and first.steer_only:
        first.steer_only, ctx.mailbox.changed[first.id] = message.asker, first  # its sender is back
        return
    # A promptId that is the ticket was made up by the daemon, and so is new.
    if message.asker and message.asker.ticket != mail.prompt_id and (first or ctx.result_of(mail.prompt_id)):
        acknowledge(ctx, m.Acknowledge(mail.prompt_id, message.asker, duplicate=True))
        return
    ctx.mailbox.check_room(mail)
    if mail.steer_only and (refusal := steering.why_not(ctx, mail)):
        raise refusal

    if sender and sender.id == state.id:
        mail.wake = mail.interrupt = False
    if mail.from_agent and ctx.is_capped:
        mail.interrupt = False
    ctx.enqueue(mail)
    if mail.from_person:
        _heed_person(ctx, mail)
    hooks.mail_accepted.run(ctx, mail)
    if sender and sender.root_id and runtime.settings.loop_guard:
        runtime.tell(m.TREE + sender.root_id, m.MessageSent())
    if sender and sender.id and mail.is_message and mail.wake and parent_of(sender.name or "") == state.name:
        runtime.tell(sender.id, m.ParentMailed())
    if state.turn and mail.wake:
        _reach_turn(ctx, mail)
    if message.asker and not mail.steer_only:
        runtime.tell_last(state.id, m.Acknowledge(mail.prompt_id, message.asker))
    return


def _heed_person(ctx: Context, mail: Mail) -> None:
    ctx.tell_tree(m.PersonActed())
    if mail.wake:
        pausing.heed_prompt(ctx, mail)
        ctx.state.backoff.renew()
        ctx.disarm("retry")


def _reach_turn(ctx: Context, mail: Mail) -> None:
    if mail.interrupt and (mail.from_person or not ctx.process.steers):
        if not ctx.state.paused or mail.from_person:
            turn_end.cancel(ctx)
    elif mail.steer or mail.interrupt or (mail.from_agent and ctx.state.in_wait):
        ctx.mailbox.let_steer(mail)


def acknowledge(ctx: Context, message: m.Acknowledge) -> wire.Receipt:
    """Comes last in its step, when the tree has said whether there is a slot."""
    mail = ctx.mailbox.by_prompt_id.get(message.prompt_id)
    receipt = wire.Receipt(
        session_id=ctx.state.id,
        prompt_id=message.prompt_id,
        delivery=_delivery(ctx, mail) if mail else "started",
        duplicate=message.duplicate,
    )
    ctx.runtime.answer(message.asker, receipt)
    if not mail and (result := ctx.result_of(message.prompt_id)):
        ctx.answer_prompt(message.prompt_id, result)
    return receipt


def _delivery(ctx: Context, mail: Mail) -> Delivery:
    state = ctx.state
    if mail.instalment is not None:
        return "steered" if mail.instalment else "started"
    if state.paused and not slot.passes_budget(ctx, mail):
        return "paused"
    if state.turn:
        if mail.from_agent and ctx.is_capped:
            return "held"
        return "steered" if ctx.mailbox.is_due(mail) and not steering.why_not(ctx, mail) else "queued"
    if mail.wake and state.claim:
        return "waits_for_slot"
    is_next = (ctx.mailbox.next_prompt() or mail) is mail
    return (
        "started"
        if mail.wake and state.admitted and is_next and state.process and state.process.reachable
        else "queued"
    )


def send_now(ctx: Context, message: m.SendNow) -> None:
    mail = ctx.mailbox.by_prompt_id.get(message.prompt_id)
    if not mail or mail.instalment is not None:
        raise Refusal(
            "mail.not_found",
            f"No mail {message.prompt_id!r} is waiting. "
            f"`acpmux session queue list {ctx.state.name}` shows what is.",
        )
    if ctx.state.paused:
        raise pausing.refusal(ctx)
    ctx.mailbox.send_now(mail)
    retries.end_delay(ctx)
    ctx.tell_tree(m.PersonActed())


def unqueue(ctx: Context, message: m.Unqueue) -> bool:
    mail = ctx.mailbox.by_prompt_id.get(message.prompt_id)
    if not mail or mail.instalment is not None or mail.steer_only:
        return False
    if message.by_agent and not (mail.is_message and mail.sender == message.by_agent):
        raise Refusal(
            "permission.person_required", "An agent may remove only mail that it sent. Ask the person."
        )
    ctx.unqueue(mail)
    ctx.finish_prompt(mail.prompt_id, PromptResult())
    return True
