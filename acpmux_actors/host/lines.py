"""Sending what a pipe or socket gives as Lines frames, with their secrets masked."""

import math
import time
from collections.abc import Callable

from acpmux_actors.core.limits import LINE_BYTES
from acpmux_actors.host import kernel, pipes
from acpmux_actors.host.loop import Callback, Loop
from acpmux_actors.host.masking import MaskedStream
from acpmux_actors.host.outbox import Outbox
from acpmux_actors.protocol.acp import join_chunks
from acpmux_actors.protocol.frames import Lines
from acpmux_actors.protocol.lines import LineBuffer

_PIPE_BYTES = 1 << 16
_BACKLOG_BYTES = 2 * LINE_BYTES


class LineSender:
    """Calls `on_end` when the input ends or a line passes the limit. It does not own the descriptor."""

    def __init__(
        self, loop: Loop, outbox: Outbox, stream: str, fd: int, masked: MaskedStream, on_end: Callback
    ) -> None:
        self._loop = loop
        self._outbox = outbox
        self._stream = stream
        self._fd = fd
        self._masked = masked
        self._on_end = on_end
        self._lines = LineBuffer()
        self.overflowed = False
        outbox.add_source(fd, self._read)

    def take(self, data: bytes) -> None:
        if not self.overflowed:
            lines, self.overflowed = self._lines.feed(data)
            if lines and not self.overflowed:
                self._send(self._masked.feed(join_chunks(lines), time.monotonic()))

    def finish(self) -> None:
        """Sends all that was written so far, even past the outbox's bound, and stops."""
        self._outbox.remove_source(self._fd)
        for data in pipes.drain(self._fd):
            self.take(data)
        if self._lines.unfinished:
            self.take(b"\n")
        self._send(self._masked.release(math.inf))

    def _send(self, lines: bytes) -> None:
        if lines:
            self._outbox.send(Lines(self._stream, lines))
        if (deadline := self._masked.deadline) is None:
            self._loop.cancel(self._release)
        else:
            self._loop.after(deadline - time.monotonic(), self._release)

    def _release(self) -> None:
        self._send(self._masked.release(time.monotonic()))

    def _read(self) -> None:
        data = pipes.read(self._fd)
        if data:
            # Big pipes count against the user's quota, so only a writer that half filled its pipe gets one.
            if _PIPE_BYTES // 2 < len(data) <= _PIPE_BYTES:
                kernel.resize_pipe(self._fd, pipes.READ_BYTES)
            self.take(data)
        if data == b"" or self.overflowed:
            self._outbox.remove_source(self._fd)
            self._on_end()


class SocketStream:
    """A relay's or a command's socket, carried over the link as a stream."""

    def __init__(
        self,
        loop: Loop,
        outbox: Outbox,
        stream: str,
        fd: int,
        masked: MaskedStream,
        on_close: Callable[[str], None],
    ) -> None:
        self._stream = stream
        self._on_close = on_close
        self._sink = pipes.BufferedWriter(loop, fd)
        self.sender = LineSender(loop, outbox, stream, fd, masked, self.stop)

    def write(self, data: bytes) -> None:
        self._sink.write(data)
        if self._sink.backlog > _BACKLOG_BYTES:  # its process has stopped reading
            self.stop()
            self._sink.close()

    def stop(self) -> None:
        self.sender.finish()
        self._sink.finish()
        self._on_close(self._stream)
