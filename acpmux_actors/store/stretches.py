"""A session's log in stretches of bounded size, as the bytes that are stored, to look through quickly."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from acpmux_actors.core.limits import MIB
from acpmux_actors.store.blocks import MAGIC
from acpmux_actors.store.schema import BULK, key, key_range
from acpmux_actors.store.store import BLOCK_BYTES, Store

STRETCH_EVENTS = 1024
STRETCH_BYTES = 2 * MIB
OVERLAP_BYTES = MIB // 8

_IS_BLOCK = f"substr({{0}}, 1, {len(MAGIC)}) = x'{MAGIC.hex()}'"
_SIZE = f"total(iif({_IS_BLOCK}, {BLOCK_BYTES}, length({{0}})))"
_BYTES = f"CAST(group_concat(iif({_IS_BLOCK}, block_content({{0}}), {{0}}), '') AS BLOB)"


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

    def gather(what: str, low: int, high: int) -> tuple[Any, ...]:
        selects = (
            f"(SELECT {what.format(content)} FROM {table} WHERE {column} BETWEEN ?1 AND ?2)"
            for table, (column, content) in BULK.items()
        )
        return tuple(store.db.execute(f"SELECT {', '.join(selects)}", (max(first, low + 1), high)).fetchone())

    high = row_end(last if until is None else min(last, zero + until))
    while high > zero:
        span = STRETCH_EVENTS
        while span > 1 and sum(gather(_SIZE, high - span, high)) > STRETCH_BYTES:
            span //= 4
        low = row_end(high - span) if high - span > zero else zero
        before, parts = gather(_BYTES, low - overlap, low)[0] or b"", gather(_BYTES, low, high)
        yield Stretch(low - zero, high - zero, b"".join([before[-OVERLAP_BYTES:], *filter(None, parts)]))
        high = low
