"""Deleting removed sessions' logs a slice at a time, so that no step takes long or needs room on the disk."""

from acpmux_actors.store.database import Database, Table
from acpmux_actors.store.schema import BULK, PAGE_BYTES, key_range

REMOVED = Table("removed", int, "number", cached=True)  # the sessions whose rows are still to be deleted

SLICE_BYTES = 1 << 19
SLICE_ROWS = 1_000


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
    if number := next_to_erase(store):
        _erase_some(store, number)
    return bool(number)


def _erase_some(store: Database, number: int) -> None:
    store.begin()
    for table, (column, content) in BULK.items():
        where, keys = f"FROM {table} WHERE {column} BETWEEN ? AND ?", key_range(number)
        room, last = SLICE_BYTES, None
        for key, size in store.db.execute(
            f"SELECT {column}, length({content}) {where} LIMIT {SLICE_ROWS}", keys
        ):
            room, last = room - size, key
            if room <= 0:
                break
        if last is not None:
            store.db.execute(f"DELETE {where}", (keys[0], last))
            return
    store[REMOVED].delete(number)
