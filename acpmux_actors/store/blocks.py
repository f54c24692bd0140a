"""A block: a run of a log's rows, compressed into one row. Logs repeat themselves, so it is far smaller."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate, pairwise

import msgpack

MAGIC = b"\x28\xb5\x2f\xfd"  # of a zstd frame. Any other row is a msgpack array.

Row = tuple[int, int, bytes]  # the key of its last event, their time, and the events


def joined(rows: Sequence[Row]) -> Row:
    import zstandard

    keys, times, entries = zip(*rows, strict=True)
    steps = ([later - earlier for earlier, later in pairwise((0, *each))] for each in (keys, times))
    block = zstandard.ZstdCompressor(write_checksum=True).compress(msgpack.packb([*steps, entries]))
    return keys[-1], times[-1], block


def split(row: Row) -> Sequence[Row]:
    """A row that is no block gives itself, and a damaged block nothing."""
    if not row[2].startswith(MAGIC):
        return [row]
    if not (rows := content(row[2])):
        return []
    keys, times, entries = msgpack.unpackb(rows)
    return list(zip(accumulate(keys), accumulate(times), entries, strict=True))


@lru_cache(1)  # readers go through a block in several calls
def content(block: bytes) -> bytes:
    """Has the bytes of each of its events, in order."""
    import zstandard

    try:
        return zstandard.decompress(block)
    except zstandard.ZstdError:
        return b""
