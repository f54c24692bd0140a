"""Methods that read a setting, or set it for the person."""

import posixpath

from msgspec import UNSET

from acpmux_actors.actors import messages as m
from acpmux_actors.actors.tree_capacity import check_reports_tokens
from acpmux_actors.core import names
from acpmux_actors.core.errors import Refusal
from acpmux_actors.core.state import SessionState, TreeState
from acpmux_actors.daemon import views
from acpmux_actors.daemon.calls import Call, Query, query
from acpmux_actors.protocol import wire
from acpmux_actors.protocol.options import MODE


def turn_cap(call: Call, params: wire.SetTurnCap) -> Query:
    session_id = call.find(params.session_id).id
    if params.turn_cap_ms is not UNSET:
        call.require_person("set a turn cap")
        call.runtime.tell(session_id, m.SetTurnCap(params.turn_cap_ms))

    def read() -> wire.TurnCap:
        state = call.archive.find(session_id)
        return wire.TurnCap(
            session_id=state.id, turn_cap_ms=state.turn_cap_ms, effective_turn_cap_ms=state.cap_ms
        )

    return read


def coordinator(call: Call, params: wire.SetCoordinator) -> Query:
    session_id = call.find(params.session_id).id
    if params.coordinator is not None:
        call.require_person("mark a coordinator")
        call.runtime.tell(session_id, m.SetCoordinator(params.coordinator))

    def read() -> wire.Coordinator:
        state = call.archive.find(session_id)
        return wire.Coordinator(
            session_id=state.id, coordinator=state.coordinator, effective_turn_cap_ms=state.cap_ms
        )

    return read


def _may_set(call: Call, state: SessionState, setting: str) -> None:
    call.require_person(f"set a tree's {setting}")
    if state.parent_id:
        raise Refusal(
            "root.required", f"The {setting} belongs to the root. Set it on {names.root_of(state.name)}."
        )


def _tree(call: Call, state: SessionState) -> TreeState:
    tree = call.archive.tree(state.root_id)
    if not tree:
        raise names.not_found(state.name, ())
    return tree


def capacity(call: Call, params: wire.SetCapacity) -> Query:
    state = call.find(params.session_id)
    if params.capacity:
        _may_set(call, state, "capacity")
        call.runtime.tell(m.TREE + state.id, m.SetCapacity(params.capacity))

    def read() -> wire.Capacity:
        members = list(call.archive.live(names.root_of(state.name)))
        active, waiting = sum(each.holds_slot for each in members), sum(bool(each.claim) for each in members)
        return wire.Capacity(
            session_id=state.id, capacity=_tree(call, state).capacity, active=active, waiting=waiting
        )

    return read


def budget(call: Call, params: wire.SetBudget) -> Query:
    state = call.find(params.session_id)
    if params.turns is not UNSET or params.tokens is not UNSET:
        _may_set(call, state, "budget")
        for member in call.archive.published(state.name) if params.tokens else ():
            check_reports_tokens(call.runtime, member)
        call.runtime.tell(m.TREE + state.id, m.SetBudget(params.turns, params.tokens))

    def read() -> wire.BudgetState:
        tree = views.tree_settings(_tree(call, state))
        return wire.BudgetState(
            session_id=state.id, turns=tree.budget.turns, tokens=tree.budget.tokens, spent=tree.spent
        )

    return read


def shared(call: Call, params: wire.SetShared) -> Query:
    state = call.find(params.session_id)
    if params.shared is not None:
        _may_set(call, state, "sharing")
        call.runtime.tell(m.TREE + state.id, m.SetShared(params.shared))
    return lambda: wire.SharedState(session_id=state.id, shared=_tree(call, state).shared)


@query
def trust(call: Call, params: wire.Trust) -> wire.Trusted:
    ports = call.engine.ports
    trusted = ports.read_trusted()
    if params.directory:
        directory = posixpath.normpath(params.directory)
        if params.revoke and trusted.pop(directory, None) is None:
            raise Refusal("project.not_found", f"{directory} is not trusted. See `acpmux trust --list`.")
        ports.write_trusted(trusted if params.revoke else trusted | {directory: {}})
    call.runtime.trusted = sorted(ports.read_trusted())
    return wire.Trusted(directories=call.runtime.trusted)


def policy(call: Call, params: wire.SetPolicy) -> Query:
    state = call.find(params.session_id)
    if params.policy:
        _may_set(call, state, "permission policy")
        call.runtime.tell(state.id, m.SetPolicy(params.policy))
    return lambda: wire.PolicyState(session_id=state.id, policy=call.archive.find(state.id).policy)


def mode(call: Call, params: wire.SetMode) -> None:
    call.runtime.tell(call.find(params.session_id).id, m.Choose(MODE, params.mode_id, call.asker))
    call.then = lambda _: {}


def config_option(call: Call, params: wire.SetConfigOption) -> None:
    call.runtime.tell(call.find(params.session_id).id, m.Choose(params.config_id, params.value, call.asker))
    call.then = lambda options: {"configOptions": options.get("configOptions", [])}
