"""Removed sessions' logs go a slice at a time."""

import sqlite3

from acpmux_actors.protocol.events import Entry
from acpmux_actors.store import erasing
from acpmux_actors.store.store import Store


def rows_left_after_each_slice(sessions, rows):
    """One more session stays, as does one that is being imported."""
    store = Store(sqlite3.connect(":memory:", isolation_level=None))
    for number in range(1, sessions + 3):
        store.put_log(number, [Entry(seq, seq, "resumed", b"{}") for seq in range(1, rows + 1)])
        store[erasing.REMOVED].put(number, number if number != 2 else None)
    store.arriving.add(1)
    left = []
    while erasing.erase_slice(store):
        left.append(store.db.execute("SELECT count(*) FROM events").fetchone()[0] - 2 * rows)
    assert store[erasing.REMOVED].scan() == [1]
    return list(dict.fromkeys(left))  # other slices give space back


def test_many_short_logs_share_a_slice():
    left = rows_left_after_each_slice(sessions=1000, rows=2)
    assert left[-1] == 0 and 2 < len(left) < 20


def test_a_long_log_takes_several():
    left = rows_left_after_each_slice(sessions=1, rows=3 * erasing.SLICE_ROWS)
    assert left[-1] == 0 and len(left) >= 3
