"""ACP's methods for prompts, which stay open on their connection until a turn has taken them."""

from msgspec import Raw

from acpmux_actors.actors import messages as m
from acpmux_actors.actors.operations import operation
from acpmux_actors.core.errors import Refusal
from acpmux_actors.core.limits import BLOCK_DEPTH
from acpmux_actors.core.turn_cap import NOTICE_ID_PREFIX
from acpmux_actors.core.vocabulary import Json
from acpmux_actors.daemon.calls import ClientCall
from acpmux_actors.features import control, mail
from acpmux_actors.protocol import acp, jsonrpc, wire

PLAIN = wire.PromptOptions()


@operation("session/prompt", who="anyone")
def prompt(call: ClientCall, params: wire.Prompt) -> Json:
    options = params.meta.acpmux if params.meta else PLAIN
    call.prompt = _deliver(call, params, options)
    call.connection.prompts[call.prompt] = options == PLAIN
    if options.attach:
        call.subscriptions.acp.setdefault(call.prompt[0], {}).setdefault(call.connection, params.session_id)

    def send_receipt(receipt: wire.Receipt) -> Json:
        def send() -> None:
            call.connection.send(jsonrpc.notification("_acpmux/prompt_accepted", receipt))
            call.params = Raw()

        call.before_responding(send)
        return call.later(send_receipt)

    return call.later(send_receipt)


@operation("_session/steering", who="anyone")
def steer(call: ClientCall, params: wire.Prompt) -> Json:
    """ACP's steering extension, with the daemon as the agent."""
    must_steer = bool(params.meta and acp.dig(params.meta.steering, "idleBehavior") == "promptRequired")
    session_id, prompt_id = _deliver(call, params, wire.PromptOptions(steer=True, steer_only=must_steer))
    if call.connection in call.subscriptions.acp.get(session_id, ()):
        call.connection.steers.add(prompt_id)
    not_taken = {"outcome": "promptRequired", "reason": "noRunningTurn"}
    call.on_refusal = lambda refusal: not_taken if refusal.reason == "steer.unavailable" else None
    return call.later(
        lambda receipt: {"outcome": "startedNewTurn" if receipt.delivery == "started" else "injected"}
    )


@operation("session/cancel", who="known")
def cancel(call: ClientCall, params: wire.AcpSession) -> Json:
    """ACP has the prompt that a client waits on end as cancelled, so one that has not begun never does."""
    session_id = control.tell_to_stop(call, params.session_id).id
    plain = (each for each, is_plain in call.connection.prompts.items() if is_plain and each[0] == session_id)
    if oldest := next(plain, None):
        call.ask(session_id, m.Unqueue(oldest[1], call.caller.name))
    return {"ok": True}


@operation("session/close")
def close(call: ClientCall, params: wire.AcpSession) -> Json:
    """ACP asks for the work to end and its resources to be freed. The session itself stays."""
    state = call.find(params.session_id)
    if state.at_work:
        cancel(call, params)
    call.tell(state.id, m.Park(or_later=True))
    call.before_responding(lambda: call.subscriptions.detach(call.connection, state))
    return {}


def _deliver(call: ClientCall, params: wire.Prompt, options: wire.PromptOptions) -> tuple[str, str]:
    session_id, name = call.caller.resolve(call.store, params.session_id)
    from_person = not (call.caller.is_agent or options.from_agent)
    _check(params, options, from_person)
    call.begin_work(needs_settings=False)
    if from_person:
        call.lend_environment(name)
    composed = mail.compose(call, name, params.prompt, options)
    call.tell(session_id, m.Deliver(composed, call.asker, call.caller))
    return session_id, composed.prompt_id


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
