"""Records to msgpack and back, and the keys of a session's rows."""

from typing import Any, TypeVar

import msgpack
import msgspec

from acpmux_actors.store.schema import SEQ_BITS

T = TypeVar("T")

packer = msgpack.Packer()


def pack(record: Any) -> bytes:
    return packer.pack(msgspec.to_builtins(record, builtin_types=(bytes,)))


def unpack(data: bytes, shape: type[T]) -> T:
    return msgspec.convert(msgpack.unpackb(data), shape, builtin_types=(bytes,))


def key(session: int, seq: int) -> int:
    return session << SEQ_BITS | seq


def key_range(session: int, after: int = 0) -> tuple[int, int]:
    """For `BETWEEN`: the keys of a session that are past seq `after`."""
    return key(session, 0) + after + 1, key(session + 1, 0) - 1
