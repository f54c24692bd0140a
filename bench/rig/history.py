"""Fills a home with months of work in seconds, by copying real turns through the product's own store.

The home gets a root `log` with half of the events, a root `lead` with its lanes, and small trees.
"""

from collections.abc import Iterator
from contextlib import closing
from typing import NamedTuple

from msgspec.structs import replace

from acpmux_actors.core.mail import PromptResult
from acpmux_actors.core.state import SessionState
from acpmux_actors.store import packing
from acpmux_actors.store.schema import key
from acpmux_actors.store.store import BODIES, RESULTS, TREES, Store
from bench.rig.subjects import Acpmux

TURN = "steps 15\necho The tests pass, and the change is ready for review."
SMALL_TREE = 10
TAIL = 200  # the events that `acpmux attach` shows, and the least that `log` has


class Shape(NamedTuple):
    lanes: int = 0
    others: int = 0
    events: int = 0
    depth: int = 0  # of a chain of descendants below `lead`

    @classmethod
    def retaining(cls, sessions: int, events: int) -> "Shape":
        return cls(lanes=sessions // 2, others=sessions - sessions // 2 - 2, events=events)


def lane(number: int) -> str:
    return f"lead/lane-{number:05}"


def fill(acpmux: Acpmux, shape: Shape) -> None:
    peer = acpmux.start()
    peer.turn(acpmux.new("log"), TURN)
    peer.turn(acpmux.new("lead"), TURN)
    acpmux.stop()
    with closing(Store(acpmux.home.store)) as store:
        model = _Model(store, store.find("log"))
        sessions = list(_sessions(store, model.state, shape))
        for turn in range(model.turns_for(shape.events // 2 // max(len(sessions), 1))):
            for state in sessions:
                model.add_turn(state, turn, store)
            store.commit(durable=False)
        log = store.find("log")
        for turn in range(model.turns_for(max(shape.events // 2, TAIL))):
            model.add_turn(log, turn, store)
            store.commit(durable=False)
        packing.find_unpacked(store)
        while packing.pack_slice(store):
            store.commit()


def _sessions(store: Store, model: SessionState, shape: Shape) -> Iterator[SessionState]:
    tree = store.tree(model.id)

    def copy(name: str, parent: SessionState | None) -> SessionState:
        number = store.next_number()
        session_id = f"s-{number * 0x9E3779B97F4A7C15 % 2**64:016x}"  # scattered, as real ids are
        if not parent:
            store[TREES].put(session_id, replace(tree, root_id=session_id))
        root_id, parent_id = (parent.root_id, parent.id) if parent else (session_id, None)
        identity = {"id": session_id, "number": number, "root_id": root_id, "parent_id": parent_id}
        return replace(model, name=name, last_seq=0, turn_count=0, **identity)

    lead = store.find("lead")
    for number in range(shape.lanes):
        yield copy(lane(number), lead)
    for _ in range(shape.depth):
        yield (lead := copy(f"{lead.name}/a", lead))
    for first in range(0, shape.others, SMALL_TREE):
        yield (root := copy(f"task-{first // SMALL_TREE:04}", None))
        for number in range(1, min(SMALL_TREE, shape.others - first)):
            yield copy(f"{root.name}/helper-{number}", root)


class _Model:
    """A session with one real turn."""

    def __init__(self, store: Store, state: SessionState) -> None:
        self.state = state
        entries = list(store.events(state.number, 0, state.last_seq))
        kinds = [entry.kind for entry in entries]
        self._entries = entries[kinds.index("queued") : kinds.index("turn_result") + 1]
        self._mail_id = max(entry.mail_id for entry in self._entries)
        self._body = store.body(state.number, self._mail_id)

    def turns_for(self, events: int) -> int:
        return max(1, -(-events // len(self._entries)))

    def add_turn(self, state: SessionState, turn: int, store: Store) -> None:
        last, shift = self.state.last, state.last_seq + 1 - self._entries[0].seq
        assert last
        for entry in self._entries:
            mail_id = entry.mail_id and entry.mail_id + shift
            store.append(state.number, replace(entry, seq=entry.seq + shift, mail_id=mail_id))
        store[BODIES].put(key(state.number, self._mail_id + shift), self._body)
        store[RESULTS].put((state.number, f"m-{turn:016x}"), PromptResult(last.id, "end_turn"))
        state.last = replace(last, text_from=last.text_from + shift, text_to=last.text_to + shift)
        state.last_seq += len(self._entries)
        state.turn_count += 1
        store.put_session(state)
