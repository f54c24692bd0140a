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
# Asking whether a row is a block reads all of it.
_SIZE = f"total(iif(length({{0}}) < {BLOCK_BYTES} AND {_IS_BLOCK}, {BLOCK_BYTES}, length({{0}})))"
_BYTES = f"CAST(group_concat(iif({_IS_BLOCK}, block_content({{0}}), {{0}}), '') AS BLOB)"


class Stretch(NamedTuple):
    after: int  # a seq, as is the next
    until: int
    data: bytes  # its events in order, and then the bodies of its mail


def _of_each_table(what: str) -> str:
    selects = (
        f"(SELECT {what.format(content)} FROM {table} WHERE {column} BETWEEN ?1 AND ?2)"
        for table, (column, content) in BULK.items()
    )
    return f"SELECT {', '.join(selects)}"


_SIZES, _DATA = _of_each_table(_SIZE), _of_each_table(_BYTES)
_FIRST_ROW = "SELECT min(last_key) FROM events WHERE last_key BETWEEN ? AND ?"
_LAST_ROW = "SELECT max(last_key) FROM events WHERE last_key BETWEEN ? AND ?"


def newest_first(store: Store, session: int, until: int | None, overlap: int) -> Iterator[Stretch]:
    """Of what is committed. Each one's `data` also has at least `overlap` events from before it."""
    zero, (first, last) = key(session, 0), key_range(session)

    def ask(sql: str, low: int, high: int) -> tuple[Any, ...]:
        return tuple(store.db.execute(sql, (max(first, low + 1), high)).fetchone())

    end = last if until is None else min(last, zero + until)
    # Since an earlier call stopped at `until`, a block may have been made around it.
    high = (end < last and ask(_FIRST_ROW, end - 1, last)[0]) or ask(_LAST_ROW, zero, end)[0] or zero
    while min(high, end) > zero:
        span = STRETCH_EVENTS
        while span > 1 and sum(ask(_SIZES, high - span, high)) > STRETCH_BYTES:
            span //= 4
        low = (high - span > zero and ask(_LAST_ROW, zero, high - span)[0]) or zero
        parts = ask(_DATA, low, high)  # first, while the last block that was unpacked is still at hand
        before = (low > zero and ask(_DATA, low - overlap, low)[0]) or b""
        data = b"".join([before[-OVERLAP_BYTES:], *filter(None, parts)])
        yield Stretch(low - zero, min(high, end) - zero, data)
        high = low
