"""`import`: a tree's logs are stored a page at a time, where nobody sees them, and then it appears whole.

Until then its sessions count as removed, so that a hang-up or a crash leaves nothing behind.
"""

import posixpath
from functools import partial
from graphlib import CycleError, TopologicalSorter
from typing import Annotated

import msgspec
from msgspec import Meta
from msgspec.structs import asdict

from acpmux_actors.actors.operations import operation
from acpmux_actors.core import names
from acpmux_actors.core.errors import Refusal
from acpmux_actors.core.limits import BLOCK_DEPTH, UPDATE_DEPTH
from acpmux_actors.core.meter import Meter
from acpmux_actors.core.state import LastTurn, Pause, SessionState, TreeState
from acpmux_actors.core.tasks import CLOSED, PERSON, STUCK, Task
from acpmux_actors.core.usage import Tokens
from acpmux_actors.core.work import Work
from acpmux_actors.daemon.calls import ClientCall
from acpmux_actors.daemon.connection import Arrival
from acpmux_actors.features import long_reads, summaries
from acpmux_actors.features.long_reads import Slices
from acpmux_actors.features.work import records as r
from acpmux_actors.protocol import acp, events, jsonrpc, wire
from acpmux_actors.protocol.archive import (
    ArchivedEvent,
    ArchivedLog,
    ArchivedSession,
    ArchivedTask,
    ArchivedTree,
)
from acpmux_actors.protocol.options import EFFORT, MODEL
from acpmux_actors.store.erasing import REMOVED
from acpmux_actors.store.schema import key
from acpmux_actors.store.store import BODIES, TREES

AT_REST = (*CLOSED, *STUCK)


class BeginImport(wire.Strict):
    """All its sessions get `cwd`. `name` is for the root, in place of its own."""

    tree: ArchivedTree
    cwd: Annotated[str, Meta(pattern=r"^/[^\x00]*$")]
    name: str | None = None


def _damaged(what: str) -> Refusal:
    return Refusal("import.damaged", f"The exported tree is damaged: {what}. Nothing was imported.")


@operation("_acpmux/import_begin")
def begin(call: ClientCall, params: BeginImport) -> wire.Ok:
    tree, store = params.tree, call.store
    _check(tree)
    name = _free(call, names.full_name(None, params.name or tree.sessions[0].name))
    if earlier := call.connection.arrival:  # which failed, and is erased with whatever is next
        call.runtime.batch.afterwards.append(
            partial(store.arriving.difference_update, earlier.numbers.values())
        )
    numbers = {each.name: store.next_number() for each in tree.sessions}
    for number in numbers.values():
        store[REMOVED].put(number, number)
    store.arriving |= {*numbers.values()}
    call.runtime.batch.undo.append(partial(store.arriving.difference_update, numbers.values()))
    _keep(call, Arrival(tree, name, posixpath.normpath(params.cwd), numbers, {}))
    return wire.Ok()


def _keep(call: ClientCall, arrival: Arrival | None) -> None:
    call.runtime.batch.undo.append(partial(setattr, call.connection, "arrival", call.connection.arrival))
    call.connection.arrival = arrival


def _under_way(call: ClientCall) -> Arrival:
    if not call.connection.arrival:
        raise Refusal("import.cut_short", "No import is under way on this connection. Begin it again.")
    return call.connection.arrival


def _free(call: ClientCall, name: str) -> str:
    if call.store.is_taken(name):
        raise Refusal("name.taken", f"{name} already exists. Import it under another name, with -n NAME.")
    return name


def _check(tree: ArchivedTree) -> None:
    root, sessions = tree.sessions[0].name, set[str]()
    for each in tree.sessions:
        parent = names.parent_of(each.name)
        if (parent not in sessions if sessions else parent) or each.name in sessions:
            raise _damaged(f"the session {each.name[:200]!r} is out of its place")
        if each.last and each.last.text_to > each.last_seq:
            raise _damaged(f"the last reply of {each.name[:200]!r} is not in its log")
        sessions.add(each.name)
    tasks = {each.name: each.after for each in tree.tasks}
    every = sessions | tasks.keys()
    if len({*map(str.lower, every)}) < len(every) or len(tasks) < len(tree.tasks):
        raise _damaged("two sessions or tasks have one name")
    if not all(map(names.is_valid, {*"/".join(every).split("/")})):
        raise _damaged("a session or task has a name that none can have")
    if not all(names.is_below(name, root) and tasks.keys() >= {*after} for name, after in tasks.items()):
        raise _damaged("a task is outside the tree, or comes after one that is")
    try:
        TopologicalSorter(tasks).prepare()
    except CycleError:
        raise _damaged("some tasks come after each other") from None


@operation("_acpmux/import_log")
def add_log(call: ClientCall, params: ArchivedLog) -> wire.Ok:
    arrival, entries = _under_way(call), []
    if not (number := arrival.numbers.get(params.name)):
        raise _damaged(f"it has a log of {params.name[:200]!r}, but no such session")
    last = earlier = arrival.last_seqs.get(params.name, 0)
    for event in params.events:
        if event.seq <= last or not (msg := _sound(arrival, event)):
            raise _damaged(f"event {event.seq} of {params.name} cannot be read")
        entries.append(events.Entry(last := event.seq, event.at, event.kind, msg, event.mail_id))
    call.store.put_log(number, entries)
    for event in params.events:
        if event.body:
            call.store[BODIES].put(key(number, event.seq), event.body)
    arrival.last_seqs[params.name] = last
    call.runtime.batch.undo.append(partial(arrival.last_seqs.update, {params.name: earlier}))
    return wire.Ok()


def _sound(arrival: Arrival, event: ArchivedEvent) -> bytes | None:
    """Its `msg` on one line, if that has the shape which every reader of a log relies on."""
    body = event.body or []
    if event.kind not in events.KINDS or not all(map(acp.is_block, body)) or acp.is_deeper(body, BLOCK_DEPTH):
        return None
    try:
        if event.kind == "session_update":
            return jsonrpc.encode(acp.read_update(bytes(event.msg)).fields)
        msg = msgspec.json.decode(event.msg, type=dict)
        msgspec.convert(msg, events.KINDS[event.kind])
    except jsonrpc.BAD_JSON:
        return None
    if isinstance(name := msg.get("name"), str):
        msg["name"] = arrival.renamed(name)
    return None if acp.is_deeper(msg, UPDATE_DEPTH + 1) else jsonrpc.encode(msg)


@operation("_acpmux/import_end")
def end(call: ClientCall, params: wire.Nothing) -> wire.Summary:
    arrival = _under_way(call)
    for each in arrival.tree.sessions:
        if arrival.last_seqs.get(each.name, 0) != each.last_seq:
            raise _damaged(f"the log of {each.name} is not whole")
    return long_reads.answer(call, _records(call, arrival), lambda records: _publish(call, arrival, *records))


def _records(call: ClientCall, arrival: Arrival) -> Slices[tuple[TreeState, list[SessionState], list[Task]]]:
    archived, runtime = arrival.tree, call.runtime
    ids = {name: runtime.new_id("s") for name in arrival.numbers}
    states = yield from long_reads.gathered(_session(arrival, each, ids) for each in archived.sessions)
    tasks = yield from long_reads.gathered(
        _task(arrival, each, number, ids.get(each.name)) for number, each in enumerate(archived.tasks, 1)
    )
    tree = TreeState(root_id=states[0].id, capacity=archived.capacity or runtime.settings.default_capacity)
    tree.helpers = [r.BOARD + tree.root_id] if tasks else []
    tree.max_turns, tree.max_tokens, tree.max_cost = (
        archived.max_turns,
        archived.max_tokens,
        archived.max_cost,
    )
    pause, by_worker = (
        Pause("it was imported", runtime.new_id("pause")),
        {each.worker: each for each in tasks},
    )

    def complete(state: SessionState) -> None:
        state.paused, state.umask, state.imported_at = pause, call.umask, runtime.now
        tree.turns, tree.tokens = tree.turns + state.turn_count, tree.tokens + (state.tokens or 0)
        tree.kinds, tree.cost = tree.kinds + state.meter.kinds, tree.cost + state.meter.cost
        if task := by_worker.get(state.id):
            is_closed = task.state != "blocked"
            state.work = Work(task=task.number, is_persons_task=task.adder == PERSON, is_closed=is_closed)

    yield from long_reads.gathered(map(complete, states))
    return tree, states, tasks


def _publish(
    call: ClientCall, arrival: Arrival, tree: TreeState, states: list[SessionState], tasks: list[Task]
) -> wire.Summary:
    store, runtime, root = call.store, call.runtime, states[0]
    if _under_way(call) is not arrival:
        raise Refusal(
            "import.cut_short", "Another import has begun on this connection. Begin this one again."
        )
    _free(call, arrival.name)
    for task, given in zip(tasks, arrival.tree.tasks, strict=True):
        store[r.TASKS].put((root.id, task.number), task)
        store[r.BRIEFS].put((root.id, task.number), given.brief)
        store[r.TASK_NUMBERS].put((root.id, task.name.lower()), task.number)
    for state, archived in zip(states, arrival.tree.sessions, strict=True):
        if ending := _ending(archived):
            store.put_log(state.number, ending)
        store.put_session(state)
        store[REMOVED].delete(state.number)
        store.to_pack[state.number] = None
        runtime.batch.sessions[state.id] = state
    store[TREES].put(root.id, tree)
    _keep(call, None)
    runtime.batch.durable = True
    runtime.batch.afterwards.append(partial(store.arriving.difference_update, arrival.numbers.values()))
    return summaries.summary(store, root, runtime.now)


def _ending(given: ArchivedSession) -> list[events.Entry]:
    """What its log lacks if it was exported at work. Readers would take that work to be still going on."""
    if given.cut_at is None:
        return []
    lacking: dict[str, events.Msg] = {}
    if given.last and given.is_last_cut:
        lacking["turn_result"] = events.TurnResult(given.last.id, given.last.outcome, given.last.stop_reason)
    if names.parent_of(given.name):
        lacking["slot_released"] = events.Msg()
    numbered = enumerate(lacking.items(), given.last_seq + 1)
    return [events.Entry(seq, given.cut_at, kind, jsonrpc.encode(msg)) for seq, (kind, msg) in numbered]


def _session(arrival: Arrival, given: ArchivedSession, ids: dict[str, str]) -> SessionState:
    """Its agent starts a new conversation, from an extract of the log."""
    meter = Meter(kinds=Tokens(*given.token_kinds), has_gap=given.cost_is_partial)
    meter.estimated, meter.reported = (given.cost, 0) if given.cost_is_estimate else (0, given.cost)
    return SessionState(
        id=ids[given.name],
        number=arrival.numbers[given.name],
        name=arrival.renamed(given.name),
        root_id=ids[names.root_of(given.name)],
        parent_id=ids.get(names.parent_of(given.name) or ""),
        created_at=given.created_at,
        harness=given.harness,
        cwd=arrival.cwd,
        within=[arrival.cwd],
        policy="ask",
        choices={key: value for key, value in ((MODEL, given.model), (EFFORT, given.effort)) if value},
        in_use={MODEL: given.model_in_use} if given.model_in_use else {},
        coordinator=given.coordinator,
        last=LastTurn(**asdict(given.last)) if given.last else None,
        turn_count=given.turns,
        worked_ms=given.worked_ms,
        tokens=given.tokens,
        meter=meter,
        has_history=bool(given.turns),
        last_seq=given.last_seq + len(_ending(given)),
        last_output_at=given.last_output_at,
        last_line=given.last_line,
    )


def _task(arrival: Arrival, given: ArchivedTask, number: int, worker: str | None) -> Task:
    """One that was to go on is blocked, so that lifting the pause starts none."""
    name, is_at_rest = arrival.renamed(given.name), given.state in AT_REST
    return Task(
        number=number,
        name=name,
        adder=PERSON if given.by_person else names.parent_of(name) or PERSON,
        after=[*map(arrival.renamed, dict.fromkeys(given.after))],
        state=given.state if is_at_rest else "blocked",
        reason=given.reason if is_at_rest else f"It was {given.state} when its tree was exported.",
        worker=worker,
        attempts=given.attempts,
        summary=given.summary,
        commit=given.commit,
        changed_nothing=given.changed_nothing,
        lost_tests=given.lost_tests,
    )
