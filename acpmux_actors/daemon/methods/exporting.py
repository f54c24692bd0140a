"""`export`: a tree, and then its logs a page at a time."""

from typing import TypeVar

import msgspec
from msgspec import Raw
from msgspec.structs import astuple

from acpmux_actors.actors.operations import operation
from acpmux_actors.core import names
from acpmux_actors.core.errors import Refusal
from acpmux_actors.core.limits import MIB
from acpmux_actors.core.masking import Masker
from acpmux_actors.core.state import SessionState
from acpmux_actors.core.tasks import PERSON, Task
from acpmux_actors.daemon.calls import ClientCall
from acpmux_actors.features import long_reads
from acpmux_actors.features.long_reads import Slices
from acpmux_actors.features.work import records as r
from acpmux_actors.protocol import jsonrpc, wire
from acpmux_actors.protocol.archive import (
    ArchivedEvent,
    ArchivedLog,
    ArchivedSession,
    ArchivedTask,
    ArchivedTree,
    ArchivedTurn,
    Seq,
)
from acpmux_actors.protocol.options import EFFORT, MODEL

T = TypeVar("T")

PAGE_BYTES = MIB // 2


class LogOf(wire.Target):
    after_seq: Seq = 0
    until_seq: Seq = 0


@operation("_acpmux/export")
def export(call: ClientCall, params: wire.Target) -> ArchivedTree:
    root = call.find(params.session_id)
    if root.parent_id:
        raise Refusal(
            "root.required", f"A tree is exported whole. Name its root, {names.root_of(root.name)}."
        )
    return long_reads.answer(call, _tree(call, root), lambda tree: _masked(call, root, tree))


def _tree(call: ClientCall, root: SessionState) -> Slices[ArchivedTree]:
    store, now = call.store, call.runtime.now
    tree, states, board = store.tree(root.id), store.published(root.name), store[r.TASKS].each(root.id)
    briefed = (_task(each, store[r.BRIEFS].get((root.id, each.number))) for each in board)
    tasks = yield from long_reads.gathered(briefed)
    sessions = yield from long_reads.gathered(_session(each, now) for each in states)
    return ArchivedTree(sessions, tasks, tree.max_turns, tree.max_tokens, tree.max_cost, tree.capacity)


@operation("_acpmux/export_log")
def export_log(call: ClientCall, params: LogOf) -> ArchivedLog:
    state, room, page = call.find(params.session_id), PAGE_BYTES, []
    for entry in call.store.events(state.number, params.after_seq, params.until_seq):
        body = call.store.body(state.number, entry.seq) if entry.kind == "queued" else None
        page.append(ArchivedEvent(entry.seq, entry.at, entry.kind, Raw(entry.msg), entry.mail_id, body))
        if (room := room - len(entry.msg) - len(jsonrpc.encode(body))) <= 0:
            break
    return _masked(call, state, ArchivedLog(state.name, page))


def _masked(call: ClientCall, state: SessionState, value: T) -> T:
    """Agents' words were masked on their way in, but the person's own were not."""
    secrets, harnesses = call.runtime.secrets, call.runtime.settings.harnesses
    envs = [secrets.tree_env.get(state.root_id, {}), secrets.daemon_env, call.env or {}]
    envs += (each.env for each in harnesses.values() if each.env)
    plain = masked = jsonrpc.encode(value)
    for env in envs:
        masked = Masker(env).bytes(masked)
    return value if masked == plain else msgspec.json.decode(masked, type=type(value))


def _session(state: SessionState, now: int) -> ArchivedSession:
    cost, chosen = state.meter.cost, {key: str(each) for key, each in state.choices.items()}
    return ArchivedSession(
        name=state.name,
        harness=state.harness,
        model=chosen.get(MODEL),
        effort=chosen.get(EFFORT),
        model_in_use=state.in_use.get(MODEL),
        coordinator=state.coordinator,
        created_at=state.created_at,
        last_seq=state.last_seq,
        last_output_at=now if state.turn else state.last_output_at,
        last_line=state.last_line,
        last=_last_turn(state),
        cut_at=now if state.turn or state.admitted else None,
        is_last_cut=bool(state.turn),
        turns=state.turn_count,
        worked_ms=state.worked_ms + (max(0, now - state.turn.started_at) if state.turn else 0),
        tokens=state.tokens,
        token_kinds=astuple(state.meter.kinds),
        cost=cost.dollars,
        cost_is_estimate=bool(cost.estimated),
        cost_is_partial=bool(cost.incomplete),
    )


def _last_turn(state: SessionState) -> ArchivedTurn | None:
    if state.turn:
        return ArchivedTurn(state.turn.id, "interrupted", "cancelled", None, state.text_from, state.last_seq)
    return ArchivedTurn(*astuple(state.last)) if state.last else None


def _task(task: Task, brief: str | None) -> ArchivedTask:
    return ArchivedTask(
        name=task.name,
        by_person=task.adder == PERSON,
        brief=brief or "",
        after=task.after,
        state=task.state,
        attempts=task.attempts,
        reason=task.reason,
        summary=task.summary,
        commit=task.commit,
        changed_nothing=task.changed_nothing,
        lost_tests=task.lost_tests,
    )
