"""A session's log in stretches of bounded size, as the bytes that are stored, to look through quickly."""

from collections.abc import Iterator
from typing import NamedTuple

from acpmux_actors.core.limits import MIB
from acpmux_actors.store.schema import BULK, key, key_range
from acpmux_actors.store.store import Store

STRETCH_EVENTS = 1024
STRETCH_BYTES = 2 * MIB


class Stretch(NamedTuple):
    after: int  # a seq, as is the next
    until: int
    data: bytes  # its events in order, and then the bodies of its mail


def newest_first(store: Store, session: int, until: int | None, overlap: int) -> Iterator[Stretch]:
    """Of what is committed. Each one's `data` also has at least `overlap` events from before it."""
    zero, (first, last) = key(session, 0), key_range(session)

    def row_end(at_most: int) -> int:
        sql = "SELECT max(last_key) FROM events WHERE last_key BETWEEN ? AND ?"
        return int(store.db.execute(sql, (first, at_most)).fetchone()[0] or zero)

    def gather(what: str, low: int, high: int) -> tuple[bytes | int, ...]:
        selects = (
            f"(SELECT {what.format(content)} FROM {table} WHERE {column} BETWEEN ?1 AND ?2)"
            for table, (column, content) in BULK.items()
        )
        return tuple(store.db.execute(f"SELECT {', '.join(selects)}", (max(first, low + 1), high)).fetchone())

    high = row_end(last if until is None else min(last, zero + until))
    while high > zero:
        span = STRETCH_EVENTS
        while span > 1 and sum(map(int, gather("total(length({}))", high - span, high))) > STRETCH_BYTES:
            span //= 4
        low = row_end(high - span) if high - span > zero else zero
        parts = gather("CAST(group_concat({}, '') AS BLOB)", low - overlap, high)
        yield Stretch(low - zero, high - zero, b"".join(each for each in parts if isinstance(each, bytes)))
        high = low
