"""What a session's agent offers to choose from. ACP's own methods, in `settings.py`, make the choice."""

from acpmux_actors.actors.operations import Call, operation
from acpmux_actors.protocol import options, wire
from acpmux_actors.protocol.options import EFFORT, MODE, MODEL
from acpmux_actors.store.store import OPTIONS


class Offering(wire.Open):
    current: str | None
    offered: list[str]


class Offerings(wire.Open):
    session_id: str
    harness: str
    model: Offering
    effort: Offering  # with that model
    mode: Offering


@operation("_acpmux/models", who="anyone")
def models(call: Call, params: wire.Target) -> Offerings:
    state = call.find(params.session_id)
    offered = call.store[OPTIONS].get(state.number) or {}
    current = options.in_use(offered)
    each = (
        Offering(current.get(key), [*map(str, options.values(offered, key))]) for key in (MODEL, EFFORT, MODE)
    )
    return Offerings(state.id, state.harness, *each)
