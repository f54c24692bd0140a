"""Sending mail, and changing what waits."""

from typing import Annotated

from msgspec import Meta

from acpmux_actors.actors import messages as m
from acpmux_actors.actors.operations import Call, operation
from acpmux_actors.core import names
from acpmux_actors.core.errors import Refusal
from acpmux_actors.core.mail import Mail, Provenance, size_of, text_block, text_of
from acpmux_actors.core.vocabulary import Json
from acpmux_actors.protocol import wire
from acpmux_actors.protocol.tools import Arguments, Target

UNKNOWN_AGENT = "unknown agent"


def compose(call: Call, recipient: str, blocks: list[Json], options: wire.PromptOptions) -> Mail:
    provenance = None
    if call.caller.name:
        provenance = Provenance.of_message(call.caller.name, recipient)
    elif call.caller.is_agent or options.from_agent:
        provenance = Provenance("agent_message", options.from_agent or UNKNOWN_AGENT)
    blocks = [text_block(text_of(blocks))] if provenance else blocks
    return Mail(
        prompt_id=options.prompt_id or call.asker.ticket,
        blocks=blocks,
        size=size_of(blocks),
        provenance=provenance,
        wake=options.wake,
        steer=options.steer_only or (provenance is not None if options.steer is None else options.steer),
        interrupt=options.interrupt,
        steer_only=call.asker if options.steer_only else None,
    )


class SendMessage(Arguments):
    """Send a message to another agent; with no target, to your parent. It enters the target's running
    turn or starts its next one, and is never lost. Your final message reaches your parent without this."""

    message: str
    target: Target | None = None
    wake: Annotated[bool, Meta(description="false: start no turn; it goes in with the next.")] = True


@operation(tool="SendMessage", who="known")
def send(call: Call, params: SendMessage) -> Json:
    if params.target is not None:
        target_id, target = call.caller.resolve(call.store, params.target)
    elif parent := names.parent_of(call.caller.name or ""):
        target_id, target = call.store.resolve(parent)
    else:
        raise Refusal("session.not_found", "You are the root and have no parent. Name a target.")
    mail = compose(call, target, [text_block(params.message)], wire.PromptOptions(wake=params.wake))
    call.ask(target_id, m.Deliver(mail, sender=call.caller))
    return {"target": target, "delivery": call.ask(target_id, m.Acknowledge(mail.prompt_id)).delivery}


@operation("_acpmux/queue_edit")
def send_now(call: Call, params: wire.QueueEdit) -> wire.Ok:
    call.ask(call.find(params.session_id).id, m.SendNow(params.prompt_id))
    return wire.Ok()


@operation("_acpmux/queue_remove", who="known")
def unsend(call: Call, params: wire.QueueItem) -> wire.Removed:
    session_id, _ = call.caller.resolve(call.store, params.session_id)
    return wire.Removed(call.ask(session_id, m.Unqueue(params.prompt_id, call.caller.name)))
