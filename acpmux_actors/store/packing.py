"""Turning the rows of a log into blocks, some time after they were written, and one block at a time."""

from acpmux_actors.core.limits import MIB
from acpmux_actors.store import blocks
from acpmux_actors.store.erasing import give_space_back
from acpmux_actors.store.schema import key, key_range
from acpmux_actors.store.store import (
    BLOCK_BYTES,
    BLOCK_ROWS,
    LARGE_ROW_BYTES,
    LEAST_BLOCK_BYTES,
    PACKED,
    PART_PACKED,
    Store,
)

SPARE_BYTES = MIB // 4  # of free pages, which the next rows soon fill
MOST_FREE_BYTES = 8 * MIB  # while there is more to pack, since SQLite searches the list of free pages


def find_unpacked(store: Store) -> None:
    """Those that no daemon has looked at, as in a store of format 1, and those left half done."""
    rows = store.db.execute("SELECT number FROM sessions WHERE number NOT IN (SELECT session FROM packed)")
    store.to_pack.update(dict.fromkeys([*store[PART_PACKED].scan(), *(number for (number,) in rows)]))


def pack_slice(store: Store) -> bool:
    if not store.to_pack:
        return give_space_back(store, but=SPARE_BYTES)
    if give_space_back(store, but=MOST_FREE_BYTES):
        return True
    number = next(iter(store.to_pack))
    if store.has_session(number) and _pack(store, number):
        store[PART_PACKED].put(number, number)
    else:
        store[PART_PACKED].delete(number)
        del store.to_pack[number]
    return True


def _pack(store: Store, number: int) -> bool:
    """Returns whether it has left any rows unseen."""
    done, size, last = store[PACKED].get(number) or 0, 0, 0
    where, (first, end) = "FROM events WHERE last_key BETWEEN ? AND ?", key_range(number, done)
    store.begin()
    sizes = store.db.execute(f"SELECT last_key, length(entries) {where} LIMIT {BLOCK_ROWS}", (first, end))
    is_full, count = False, 0
    for last_key, length in sizes:
        if size and size + length > BLOCK_BYTES:
            is_full = True
            break
        size, last, count = size + length, last_key, count + 1
    if not (is_full := is_full or count == BLOCK_ROWS) and size < LEAST_BLOCK_BYTES:
        store[PACKED].put(number, done)
        return False
    if size <= LARGE_ROW_BYTES:  # compressing more would hold up other work
        block = blocks.joined(
            store.db.execute(f"SELECT last_key, at, entries {where}", (first, last)).fetchall()
        )
        store.db.execute(f"DELETE {where}", (first, last))
        store.db.execute("INSERT INTO events VALUES (?, ?, ?)", block)
    store[PACKED].put(number, last - key(number, 0))
    return is_full
