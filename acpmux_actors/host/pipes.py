"""Making pipes, and reading and writing descriptors without ever blocking."""

import errno
import os
import resource
import sys
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

from acpmux_actors.host.loop import Callback, Loop

READ_BYTES = 1 << 18
_DRAIN_READS = 16  # more than a pipe or socket can hold
_MOST = 1 << 16 if sys.platform == "linux" else 10_240
_RESERVED = 8
_HEADROOM = 32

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


class DescriptorLimit:
    """Many descriptors for the host, and the user's own limit for what it starts."""

    def __init__(self) -> None:
        self._original = soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        self._raised = max(soft, _MOST if hard == resource.RLIM_INFINITY else min(hard, _MOST)), hard
        self._reserve()

    def pipes(self, count: int) -> list[tuple[int, int]]:
        """Refuses to use the last descriptors, which the host needs to end agents and accept a daemon."""
        made = [os.pipe() for _ in range(count)]
        if made[-1][1] < self._raised[0] - _HEADROOM:
            return made
        for reading, writing in made:
            os.close(reading)
            os.close(writing)
        raise OSError(errno.EMFILE, "too many open files; raise `ulimit -n`, or lower maxIdleAgents")

    @contextmanager
    def original_limit(self) -> Iterator[None]:
        """For starting a process. Setting the limit in the child instead would rule out vfork."""
        for fd in self._reserved:
            os.close(fd)
        resource.setrlimit(resource.RLIMIT_NOFILE, self._original)
        try:
            yield
        finally:
            self._reserve()

    def _reserve(self) -> None:
        """Holds a few low numbers, for subprocess to use while the lower limit is in force."""
        resource.setrlimit(resource.RLIMIT_NOFILE, self._raised)
        self._reserved = [os.open(os.devnull, os.O_RDONLY) for _ in range(_RESERVED)]
