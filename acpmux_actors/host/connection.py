"""A relay's or a command's socket, carried over the link as a stream."""

from collections.abc import Callable

from acpmux_actors.core.limits import LINE_BYTES
from acpmux_actors.host.feed import Feed
from acpmux_actors.host.loop import Loop
from acpmux_actors.host.outbox import Outbox
from acpmux_actors.host.pipes import Sink
from acpmux_actors.host.streaming import MaskedStream

_BACKLOG_BYTES = 2 * LINE_BYTES


class Connection:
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
        self._sink = Sink(loop, fd)
        self.feed = Feed(loop, outbox, stream, fd, masked, self.stop)

    def write(self, data: bytes) -> None:
        self._sink.write(data)
        if self._sink.backlog > _BACKLOG_BYTES:  # its process has stopped reading
            self.stop()
            self._sink.close()

    def stop(self) -> None:
        self.feed.finish()
        self._sink.finish()
        self._on_close(self._stream)
