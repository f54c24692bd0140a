"""A message to a large subtree is stored once, and delivered a slice at a time between other inputs.

A session that is told anything meanwhile gets the broadcast first. So each hears what it would have heard if
all had been told at once, and in the same order.
"""

from functools import cached_property

from acpmux_actors.actors.messages import ToSubtree
from acpmux_actors.core import names
from acpmux_actors.core.mail import Asker
from acpmux_actors.core.state import SessionState
from acpmux_actors.core.vocabulary import Stored
from acpmux_actors.store.database import Table
from acpmux_actors.store.store import Store

SLICE_SESSIONS = 100  # some ten milliseconds of loading and saving them


class Broadcast(Stored, kw_only=True):
    number: int
    root_id: str
    top: str  # the name of the session whose descendants get it
    message: ToSubtree
    origin: Asker | None = None  # who waits for what it brings about, and so must hear if it fails
    reached: str  # the slices go backwards by name, and have come to this one
    passed: set[str] = set()  # the ids of those further on that have it already, or are too new for it
    askers: list[Asker] = []  # who are answered once all have it

    def is_owed_to(self, state: SessionState) -> bool:
        is_ahead = names.is_below(state.name, self.top) and state.name.lower() < self.reached.lower()
        return is_ahead and state.id not in self.passed


BROADCASTS = Table("broadcasts", Broadcast, "root_id", "number")


class Broadcasts:
    def __init__(self, store: Store) -> None:
        self._store = store

    @cached_property
    def under_way(self) -> dict[str, list[Broadcast]]:
        """For each root, oldest first."""
        found: dict[str, list[Broadcast]] = {}
        for each in self._store[BROADCASTS].scan():
            found.setdefault(each.root_id, []).append(each)
        return found

    def add(self, root_id: str, top: str, message: ToSubtree, origin: Asker | None) -> None:
        earlier = self.under_way.setdefault(root_id, [])
        number, end = earlier[-1].number + 1 if earlier else 1, f"{top}0"  # "0" follows "/"
        earlier.append(
            Broadcast(number=number, root_id=root_id, top=top, reached=end, message=message, origin=origin)
        )
        self._save(earlier[-1])

    def add_asker(self, root_id: str, asker: Asker) -> None:
        (last := self.under_way[root_id][-1]).askers.append(asker)
        self._save(last)

    def take_those_for(self, state: SessionState) -> list[ToSubtree]:
        """What a session has yet to hear. The slices then leave it out."""
        owed = [each for each in self.under_way.get(state.root_id, ()) if each.is_owed_to(state)]
        for each in owed:
            each.passed.add(state.id)
            self._save(each)
        return [each.message for each in owed]

    def take_slice(self, broadcast: Broadcast, size: int) -> list[str] | None:
        """The ids of the next sessions to hear it, or None when none is left."""
        store = self._store
        is_there = store.session(broadcast.root_id)  # or the name may be another tree's by now
        if not (is_there and (rows := store.last_below(broadcast.top, broadcast.reached, size))):
            return None
        ids = [session_id for session_id, _ in rows if session_id not in broadcast.passed]
        broadcast.reached = rows[-1][1]
        broadcast.passed.difference_update(session_id for session_id, _ in rows)
        self._save(broadcast)
        return ids

    def end(self, broadcast: Broadcast) -> None:
        self._store[BROADCASTS].delete((broadcast.root_id, broadcast.number))
        self.under_way[broadcast.root_id].remove(broadcast)
        if not self.under_way[broadcast.root_id]:
            del self.under_way[broadcast.root_id]

    def _save(self, broadcast: Broadcast) -> None:
        self._store[BROADCASTS].put((broadcast.root_id, broadcast.number), broadcast)
