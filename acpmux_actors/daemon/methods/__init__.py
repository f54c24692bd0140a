"""The table of methods: who may call each, and its handler."""

from collections.abc import Callable
from typing import Any

from msgspec import Raw

from acpmux_actors.core.errors import Refusal
from acpmux_actors.daemon.calls import Call, Query
from acpmux_actors.daemon.methods import control, forum, mail, opening, reading, settings
from acpmux_actors.protocol import jsonrpc, wire

Handler = Callable[[Call, Any], Query | None]

# Reading and sending. The setters here check for themselves, since without a value they only read.
ANYONE: dict[str, Handler] = {
    "initialize": opening.initialize,
    "session/load": opening.load,
    "session/resume": opening.resume,
    "session/list": reading.list_for_acp,
    "session/prompt": mail.prompt,
    "_session/steering": mail.steer,
    "_acpmux/status": reading.status,
    "_acpmux/sessions": reading.sessions,
    "_acpmux/info": reading.info,
    "_acpmux/last": reading.last,
    "_acpmux/events": reading.events,
    "_acpmux/attach": reading.attach,
    "_acpmux/detach": reading.detach,
    "_acpmux/watch": reading.watch,
    "_acpmux/wait": reading.wait,
    "_acpmux/pending": reading.pending,
    "_acpmux/forum/rules": forum.rules,
    "_acpmux/offers": forum.offers,
    "_acpmux/set_turn_cap": settings.turn_cap,
    "_acpmux/set_coordinator": settings.coordinator,
    "_acpmux/set_capacity": settings.capacity,
    "_acpmux/set_budget": settings.budget,
    "_acpmux/set_policy": settings.policy,
    "_acpmux/set_shared": settings.shared,
}

# The person, or an agent whose session is known; each handler keeps an agent to what is its own.
KNOWN: dict[str, Handler] = {
    "session/new": opening.new,
    "session/cancel": control.cancel_for_acp,
    "_acpmux/cancel": control.cancel,
    "_acpmux/queue_remove": mail.remove,
    "_acpmux/forum/announce": forum.announce,
    "_acpmux/offer": forum.offer,
}

PERSON: dict[str, Handler] = {
    "session/fork": opening.fork,
    "session/close": control.close,
    "session/delete": control.delete,
    "session/set_mode": settings.mode,
    "session/set_config_option": settings.config_option,
    "_acpmux/resume": control.resume,
    "_acpmux/remove": control.remove,
    "_acpmux/queue_edit": mail.send_now,
    "_acpmux/permission_respond": control.respond_to_permission,
    "_acpmux/offer_respond": forum.respond_to_offer,
    "_acpmux/trust": settings.trust,
    "_acpmux/shutdown": control.shutdown,
}

HANDLERS = ANYONE | KNOWN | PERSON


def dispatch(call: Call) -> Query | None:
    method = call.method
    if method not in HANDLERS:
        raise Refusal(
            "method.unknown", f"There is no method {method[:80]!r}. `acpmux daemon schema` lists them."
        )
    if method not in ANYONE and not (method in KNOWN and call.agent):
        call.require_person()
    params = call.params
    if method != "initialize" and (agent := call.agent):  # a local agent's commands do not pass its host
        params = Raw(call.runtime.secrets.masker(agent.root_id).bytes(bytes(params)))
    return HANDLERS[method](call, jsonrpc.parse(params, wire.METHODS[method][0], method))
