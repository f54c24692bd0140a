"""The link: numbered msgpack frames over any byte stream, kept until the other side acknowledges them.

Each direction opens with MAGIC, so text that a login shell prints is told apart from the link. A packet is
`[acknowledged, number, kind, fields]`, where number 0 means unnumbered. Acknowledgements ride on other
packets; a side with nothing to say sends Ack once it owes one for ACK_BYTES.
"""

import socket
from collections import deque
from contextlib import suppress
from typing import Any, NamedTuple, get_args

import msgpack

from acpmux_actors.core.limits import LINE_BYTES, MIB
from acpmux_actors.protocol.frames import VERSION, Ack, Frame, Welcome

MAGIC = b"\0acpmux-link\0"
ACK_BYTES = MIB // 4
_PROBE_SECONDS = 5
_RENEWAL_BYTES = 4 * MIB

_KINDS: dict[str, Any] = {kind.__name__: kind for kind in get_args(Frame)}


class LinkError(Exception):
    """The other end does not speak the link."""


class Packet(NamedTuple):
    acknowledged: int
    number: int
    frame: Frame


def pack(frame: Frame, acknowledged: int = 0, number: int = 0) -> bytes:
    """Paths and environments may hold any bytes. A packer that was kept would keep its largest buffer too."""
    packet = acknowledged, number, type(frame).__name__, frame
    return msgpack.Packer(unicode_errors="surrogateescape").pack(packet)


def _packet(acknowledged: int, number: int, kind: str, fields: list[Any]) -> Packet:
    return Packet(acknowledged, number, _KINDS[kind](*fields))


def unpack(data: bytes) -> Packet:
    return _packet(*msgpack.unpackb(data, unicode_errors="surrogateescape"))


class Reader:
    """Turns one connection's bytes into packets."""

    def __init__(self) -> None:
        self._opening = b""
        self._renew()

    def _renew(self) -> None:
        self._unpacker = msgpack.Unpacker(
            read_size=1 << 16, max_buffer_size=8 * LINE_BYTES, unicode_errors="surrogateescape"
        )
        self._fed = 0

    def feed(self, data: bytes) -> list[Packet]:
        if missing := len(MAGIC) - len(self._opening):
            seen = self._opening + data
            if not MAGIC.startswith(seen[: len(MAGIC)]):
                text = seen.partition(MAGIC)[0][:200].decode(errors="replace")
                raise LinkError(f"it printed {text!r} before the link began")
            self._opening, data = seen[: len(MAGIC)], data[missing:]
        try:
            self._unpacker.feed(data)
            packets, self._fed, end = [], self._fed + len(data), 0
            for fields in self._unpacker:
                packets.append(_packet(*fields))
                end = self._unpacker.tell()
        except (KeyError, TypeError, ValueError, msgpack.UnpackException) as error:
            raise LinkError(f"it sent a frame that this version does not know ({error!r})") from error
        if end == self._fed > _RENEWAL_BYTES:  # its buffer stays as large as the largest frame
            self._renew()
        return packets


def has_other_version(host: socket.socket) -> bool:
    """A host of any version tells its own to a caller that says no Hello, and keeps its link."""
    reader = Reader()
    host.settimeout(_PROBE_SECONDS)
    with suppress(OSError, LinkError):
        host.sendall(MAGIC + pack(Ack()))
        while data := host.recv(4096):
            for packet in reader.feed(data):
                return isinstance(packet.frame, Welcome) and packet.frame.version != VERSION
    return False


class Window:
    """One side's numbering, for one run of a host."""

    def __init__(self, sent: int = 0, received: int = 0) -> None:
        self.sent = sent
        self.received = received
        self.unacknowledged: deque[tuple[int, Frame]] = deque()

    def add(self, frame: Frame) -> bytes:
        """Numbers a frame and keeps it. Returns its packet."""
        self.sent += 1
        self.unacknowledged.append((self.sent, frame))
        return pack(frame, self.received, self.sent)

    def acknowledge(self, number: int) -> list[Frame]:
        """Forgets the frames up to `number`, and returns them."""
        done = []
        while self.unacknowledged and self.unacknowledged[0][0] <= number:
            done.append(self.unacknowledged.popleft()[1])
        return done

    def accept(self, number: int) -> bool:
        """Whether a numbered frame is new, and not one that a reconnection repeats."""
        if number <= self.received:
            return False
        self.received = number
        return True

    def resend(self) -> bytes:
        return b"".join(pack(frame, self.received, number) for number, frame in self.unacknowledged)
