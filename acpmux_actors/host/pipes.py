"""Reading and writing descriptors without ever blocking."""

import os
from collections import deque
from collections.abc import Iterator

from acpmux_actors.host.loop import Callback, Loop

READ_BYTES = 1 << 18
_DRAIN_READS = 16  # more than a pipe or socket can hold

# Shared, because allocating this much for each short read would cost more than the read.
_buffer = memoryview(bytearray(READ_BYTES))


def read(fd: int) -> bytes | None:
    """What has arrived; empty at the end; None if nothing has yet."""
    try:
        return bytes(_buffer[: os.readv(fd, (_buffer,))])
    except BlockingIOError:
        return None
    except OSError:
        return b""


def drain(fd: int) -> Iterator[bytes]:
    """What has arrived so far. It ends even if somebody goes on writing."""
    for _ in range(_DRAIN_READS):
        if not (data := read(fd)):
            return
        yield data


class BufferedWriter:
    """Owns a descriptor, and keeps what it will not take yet."""

    def __init__(self, loop: Loop, fd: int) -> None:
        self._loop = loop
        self._fd = fd
        self._waiting: deque[memoryview] = deque()
        self._gathered: list[bytes] = []
        self._closing = False
        self._closed = False
        self.backlog = 0
        self.on_drained: Callback | None = None

    def write(self, data: bytes) -> bool:
        """False if nobody reads any more. The owner learns why from its reading side."""
        if self._closing:
            return False
        if self._gathered:
            data, self._gathered = b"".join([*self._gathered, data]), []
        written = 0 if self._waiting else self._send(data)
        if written is None:
            return False
        if written < len(data):
            self._waiting.append(memoryview(data)[written:])
            self.backlog += len(data) - written
            self._loop.on_writable(self._fd, self._flush)
        return True

    def write_soon(self, data: bytes) -> None:
        """With all else that this turn of the loop gives, so that the reader wakes once."""
        self._gathered.append(data)
        self._loop.after(0, self.flush_gathered)

    def flush_gathered(self) -> None:
        if self._gathered:
            self.write(b"")

    def finish(self) -> None:
        """Closes once everything is written."""
        self.flush_gathered()
        self._closing = True
        if not self._waiting:
            self.close()

    def close(self) -> None:
        if not self._closed:
            self._closing = self._closed = True
            self._forget()
            os.close(self._fd)

    def _send(self, data: bytes | memoryview) -> int | None:
        try:
            return os.write(self._fd, data)
        except BlockingIOError:
            return 0
        except OSError:
            return None

    def _flush(self) -> None:
        while self._waiting and (written := self._send(self._waiting[0])) is not None:
            self.backlog -= written
            if rest := self._waiting.popleft()[written:]:
                self._waiting.appendleft(rest)
                return
        self._forget()
        if self._closing:
            self.close()
        elif self.on_drained:
            self.on_drained()

    def _forget(self) -> None:
        self._waiting.clear()
        self.backlog = 0
        self._loop.on_writable(self._fd, None)
