"""Deleting removed sessions' logs a slice at a time, so that no step takes long or needs room on the disk."""

from acpmux_actors.store.database import Database, Table
from acpmux_actors.store.schema import BULK, PAGE_BYTES, key_range

REMOVED = Table("removed", int, "number", cached=True)  # the sessions whose rows are still to be deleted

SLICE_BYTES = 1 << 19
SLICE_ROWS = 1_000
SESSION_BYTES = SLICE_BYTES // 200  # what a session counts for, beside its rows


def next_to_erase(store: Database) -> int | None:
    return next((number for number in store[REMOVED].scan() if number not in store.arriving), None)


def give_space_back(store: Database, but: int = 0) -> bool:
    """A slice of the free pages goes back to the system. Returns whether there were more than `but` bytes."""
    free = store.pragma("freelist_count") if store.pragma("auto_vacuum") else 0
    if free * PAGE_BYTES <= but:
        return False
    store.begin()  # durably, since later inputs of this step share the transaction
    for _ in range(min(free, SLICE_BYTES // PAGE_BYTES)):
        store.db.execute("PRAGMA incremental_vacuum(1)")  # Python would stop a longer one after a page
    store.has_shrunk = True
    return True


def erase_slice(store: Database) -> bool:
    """Free pages go back to the system before more are freed, since SQLite searches the list of them."""
    if give_space_back(store):
        return True
    room = SLICE_BYTES
    for number in store[REMOVED].scan():
        if room > 0 and number not in store.arriving:
            room = _erase_some(store, number, room - SESSION_BYTES)
    return room < SLICE_BYTES


def _erase_some(store: Database, number: int, room: int) -> int:
    """Returns the room that is left in the slice."""
    store.begin()
    for table, (column, content) in BULK.items():
        where, (first, last) = f"FROM {table} WHERE {column} BETWEEN ? AND ?", key_range(number)
        for key, size in store.db.execute(f"SELECT {column}, length({content}) {where}", (first, last)):
            if (room := room - max(size, SLICE_BYTES // SLICE_ROWS)) <= 0:
                last = key
                break
        store.db.execute(f"DELETE {where}", (first, last))
        if room <= 0:
            return 0
    store[REMOVED].delete(number)
    return room
