"""Settings of a session or a tree. Each method sets what it is given, for the person only, and then reads."""

from typing import Any

from msgspec import UNSET, UnsetType

from acpmux_actors.actors import messages as m
from acpmux_actors.actors.operations import Call, operation
from acpmux_actors.core import names
from acpmux_actors.core.errors import Refusal
from acpmux_actors.core.state import SessionState
from acpmux_actors.core.vocabulary import Count, Json, Policy, Positive
from acpmux_actors.protocol import wire
from acpmux_actors.protocol.options import MODE
from acpmux_actors.protocol.wire import Open, Target


def configure(call: Call, params: Target, what: str, of_tree: bool = False, **values: Any) -> SessionState:
    """Sets those of the record's fields that are not UNSET. Returns the session as it then is."""
    if given := {name: value for name, value in values.items() if value is not UNSET}:
        state = may_set(call, params, what, of_tree)
        call.ask(m.TREE + state.id if of_tree else state.id, m.Configure(given))
    return call.find(params.session_id)


def may_set(call: Call, params: Target, what: str, of_tree: bool) -> SessionState:
    call.require_person(f"set the {what}")
    state = call.find(params.session_id)
    if of_tree and state.parent_id:
        advice = f"The {what} belongs to the root. Set it on {names.root_of(state.name)}."
        raise Refusal("root.required", advice)
    return state


def _given(value: object) -> object:
    return UNSET if value is None else value


class SetTurnCap(Target):
    turn_cap_ms: Count | UnsetType | None = UNSET


class TurnCap(Open):
    session_id: str
    turn_cap_ms: int | None
    effective_turn_cap_ms: int | None


@operation("_acpmux/set_turn_cap", who="anyone")
def turn_cap(call: Call, params: SetTurnCap) -> TurnCap:
    state = configure(call, params, "turn cap", turn_cap_ms=params.turn_cap_ms)
    return TurnCap(state.id, state.turn_cap_ms, state.cap_ms)


class SetCoordinator(Target):
    coordinator: bool | None = None


class Coordinator(Open):
    session_id: str
    coordinator: bool
    effective_turn_cap_ms: int | None


@operation("_acpmux/set_coordinator", who="anyone")
def coordinator(call: Call, params: SetCoordinator) -> Coordinator:
    state = configure(call, params, "coordinator mark", coordinator=_given(params.coordinator))
    return Coordinator(state.id, state.coordinator, state.cap_ms)


class SetCapacity(Target):
    capacity: Positive | None = None


class Capacity(Open):
    session_id: str
    capacity: int
    active: int
    waiting: int


@operation("_acpmux/set_capacity", who="anyone")
def capacity(call: Call, params: SetCapacity) -> Capacity:
    state = configure(call, params, "capacity", of_tree=True, capacity=_given(params.capacity))
    members = list(call.store.live(names.root_of(state.name)))
    active, waiting = sum(each.holds_slot for each in members), sum(bool(each.claim) for each in members)
    return Capacity(state.id, call.store.tree(state.root_id).capacity, active, waiting)


class SetShared(Target):
    shared: bool | None = None


class SharedState(Open):
    session_id: str
    shared: bool


@operation("_acpmux/set_shared", who="anyone")
def shared(call: Call, params: SetShared) -> SharedState:
    state = configure(call, params, "choice to share", of_tree=True, shared=_given(params.shared))
    return SharedState(state.id, call.store.tree(state.root_id).shared)


class ChoosePolicy(Target):
    policy: Policy | None = None


class PolicyState(Open):
    session_id: str
    policy: Policy


@operation("_acpmux/set_policy", who="anyone")
def policy(call: Call, params: ChoosePolicy) -> PolicyState:
    if params.policy:
        root = may_set(call, params, "permission policy", of_tree=True)
        if (params.policy == "sandboxed") != (root.policy == "sandboxed"):
            advice = "A tree is sandboxed from its start or never. Start a new one with that policy."
            raise Refusal("params.invalid", advice)
        call.tell(root.id, m.SetPolicy(params.policy))
        return call.once_all_have_heard(root.id, PolicyState(root.id, params.policy))
    state = call.find(params.session_id)
    return PolicyState(state.id, state.policy)


@operation("session/set_mode")
def mode(call: Call, params: wire.SetMode) -> Json:
    call.tell(call.find(params.session_id).id, m.Choose(MODE, params.mode_id, call.asker))
    return call.later(lambda _: {})


@operation("session/set_config_option")
def config_option(call: Call, params: wire.SetConfigOption) -> Json:
    call.tell(call.find(params.session_id).id, m.Choose(params.config_id, params.value, call.asker))
    return call.later(lambda options: {"configOptions": options.get("configOptions", [])})
