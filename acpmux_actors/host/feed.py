"""Turning what a descriptor gives into Lines frames."""

from acpmux_actors.host import kernel, pipes
from acpmux_actors.host.loop import Callback
from acpmux_actors.host.outbox import Outbox
from acpmux_actors.protocol.frames import Lines
from acpmux_actors.protocol.lines import LineBuffer

_PIPE_BYTES = 1 << 16


class Feed:
    """Calls `on_end` when the input ends or a line passes the limit. It does not own the descriptor."""

    def __init__(self, outbox: Outbox, stream: str, fd: int, on_end: Callback) -> None:
        self._outbox = outbox
        self._stream = stream
        self._fd = fd
        self._on_end = on_end
        self._lines = LineBuffer()
        self.overflowed = False
        outbox.add_source(fd, self._read)

    def take(self, data: bytes) -> None:
        if not self.overflowed:
            lines, self.overflowed = self._lines.feed(data)
            if lines and not self.overflowed:
                self._outbox.send(Lines(self._stream, lines))

    def finish(self) -> None:
        """Sends all that was written so far, even past the outbox's bound, and stops."""
        self._outbox.remove_source(self._fd)
        for data in pipes.drain(self._fd):
            self.take(data)
        if self._lines.unfinished:
            self.take(b"\n")

    def _read(self) -> None:
        data = pipes.read(self._fd)
        if data:
            # Big pipes count against the user's quota, so only a writer that filled its pipe gets one.
            if len(data) == _PIPE_BYTES:
                kernel.resize_pipe(self._fd, pipes.READ_BYTES)
            self.take(data)
        if data == b"" or self.overflowed:
            self._outbox.remove_source(self._fd)
            self._on_end()
