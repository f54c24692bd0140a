"""Methods that send mail, or change what waits."""

from contextlib import suppress

from acpmux_actors.actors import messages as m
from acpmux_actors.core.errors import Refusal
from acpmux_actors.core.limits import BLOCK_DEPTH
from acpmux_actors.core.mail import Mail, Provenance, size_of, text_block, text_of
from acpmux_actors.core.turn_cap import NOTICE_ID_PREFIX
from acpmux_actors.daemon.calls import LATER, Call
from acpmux_actors.protocol import acp, jsonrpc, wire

UNKNOWN_AGENT = "unknown agent"


def prompt(call: Call, params: wire.Prompt) -> None:
    options = params.meta.acpmux if params.meta else wire.PromptOptions()
    call.prompt = _deliver(call, params, options)
    call.is_plain = options == wire.PromptOptions()
    if options.attach:
        call.engine.feed.acp.setdefault(call.prompt[0], {}).setdefault(call.connection, params.session_id)

    def send_receipt(receipt: wire.Receipt) -> object:
        call.connection.send(jsonrpc.notification("_acpmux/prompt_accepted", receipt))
        call.forget_params()
        return LATER

    call.then = send_receipt


def steer(call: Call, params: wire.Prompt) -> None:
    """ACP's steering extension, with the daemon as the agent."""
    must_steer = bool(params.meta and acp.dig(params.meta.steering, "idleBehavior") == "promptRequired")
    session_id, prompt_id = _deliver(call, params, wire.PromptOptions(steer=True, steer_only=must_steer))
    if call.connection in call.engine.feed.acp.get(session_id, ()):
        call.connection.steers.add(prompt_id)
    call.then = lambda receipt: {"outcome": "startedNewTurn" if receipt.delivery == "started" else "injected"}
    not_taken = {"outcome": "promptRequired", "reason": "noRunningTurn"}
    call.on_refusal = lambda refusal: not_taken if refusal.reason == "steer.unavailable" else refusal


def _deliver(call: Call, params: wire.Prompt, options: wire.PromptOptions) -> tuple[str, str]:
    agent = call.agent
    session_id, name = call.connection.caller.resolve(call.archive, params.session_id)
    provenance = None
    if agent:
        provenance = Provenance.of_message(agent.name, name)
    elif call.connection.is_agent or options.from_agent:
        provenance = Provenance("agent_message", options.from_agent or UNKNOWN_AGENT)
    _check(params, options, from_person=provenance is None)
    with suppress(Refusal):  # mail is accepted whatever state config.json is in
        call.engine.reload_settings()
    call.check_not_stopping()
    blocks = [text_block(text_of(params.prompt))] if provenance else params.prompt
    mail = Mail(
        prompt_id=options.prompt_id or call.asker.ticket,
        blocks=blocks,
        size=size_of(blocks),
        provenance=provenance,
        wake=options.wake,
        steer=options.steer_only or (provenance is not None if options.steer is None else options.steer),
        interrupt=options.interrupt,
        steer_only=call.asker if options.steer_only else None,
    )
    if not provenance:
        call.lend_environment(name)
    call.runtime.tell(session_id, m.Deliver(mail, call.asker, agent.root_id if agent else None))
    return session_id, mail.prompt_id


def _check(params: wire.Prompt, options: wire.PromptOptions, from_person: bool) -> None:
    problem = None
    if not all(map(acp.is_block, params.prompt)):
        problem = 'Each item of `prompt` must be a content block, such as {"type": "text", "text": "..."}.'
    elif acp.is_deeper(params.prompt, BLOCK_DEPTH):
        problem = f"A content block is nested past the limit of {BLOCK_DEPTH} levels. Send such data as text."
    elif not from_person and any(block["type"] != "text" for block in params.prompt):
        problem = "An agent's mail holds text only. Put other content in a file and send its path."
    elif options.prompt_id and options.prompt_id.startswith((NOTICE_ID_PREFIX, "rule-")):
        problem = f"promptIds that start with {NOTICE_ID_PREFIX!r} or 'rule-' are the daemon's. Use another."
    elif not options.wake and (options.interrupt or options.steer_only):
        problem = "Mail that does not wake cannot also interrupt or be steer-only. Choose one."
    elif options.steer_only and (options.interrupt or options.steer is False):
        problem = "Steer-only mail cannot also interrupt, or not steer. Choose one."
    if problem:
        raise Refusal("params.invalid", problem)


def send_now(call: Call, params: wire.QueueEdit) -> None:
    call.runtime.tell(call.find(params.session_id).id, m.SendNow(params.prompt_id, call.asker))


def remove(call: Call, params: wire.QueueItem) -> None:
    call.runtime.tell(
        call.find(params.session_id).id, m.Unqueue(params.prompt_id, call.agent_name, call.asker)
    )
