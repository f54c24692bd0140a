"""The host's half of the link's numbering, and the bound on what it keeps."""

from acpmux_actors.core.limits import MIB
from acpmux_actors.host.loop import Callback, Loop
from acpmux_actors.host.pipes import BufferedWriter
from acpmux_actors.protocol.frames import Ack, Exited, Frame, FromHost, Lines
from acpmux_actors.protocol.link import ACK_BYTES, Window, pack

UNACKNOWLEDGED_BYTES = 8 * MIB
_UNSENT_BYTES = MIB // 2  # reading further ahead of a busy daemon would only cost memory
_FRAME_BYTES = 64  # so that tiny frames reach the bound too


def _weight(frame: Frame) -> int:
    return _FRAME_BYTES + (len(frame.data) if isinstance(frame, Lines) else 0)


class Outbox:
    def __init__(self, loop: Loop, answers_all: bool) -> None:
        self._owed_limit = 1 if answers_all else ACK_BYTES
        self.window = Window()
        self._link: BufferedWriter | None = None
        self._loop = loop
        self._sources: dict[int, Callback] = {}
        self._kept = 0
        self._owed = 0
        self._full = False

    @property
    def holds_an_exit(self) -> bool:
        """Whether the daemon may have yet to hear an agent's last words."""
        return any(isinstance(frame, Exited) for _, frame in self.window.unacknowledged)

    def attach(self, link: BufferedWriter | None) -> None:
        self._link = link
        if link:
            link.on_drained = self._regulate
        self._regulate()

    def send(self, frame: FromHost) -> None:
        packet = self.window.add(frame)
        if self._link:
            self._link.write_soon(packet)
            self._owed = 0
        self._kept += _weight(frame)
        self._regulate()

    def acknowledge(self, number: int) -> None:
        if done := self.window.acknowledge(number):
            self._kept -= sum(map(_weight, done))
            self._regulate()

    def owe(self, size: int) -> None:
        """Counts bytes from the daemon, and acknowledges them if no other frame has in time."""
        self._owed += size
        if self._owed >= self._owed_limit and self._link:
            self._link.write(pack(Ack(), self.window.received))
            self._owed = 0

    def add_source(self, fd: int, read: Callback) -> None:
        """Reads a descriptor whenever there is room for more frames."""
        self._sources[fd] = read
        self._loop.on_readable(fd, None if self._full else read)

    def remove_source(self, fd: int) -> None:
        self._sources.pop(fd, None)
        self._loop.on_readable(fd, None)

    def _regulate(self) -> None:
        unsent = self._link.backlog if self._link else 0
        if self._full != (self._kept >= UNACKNOWLEDGED_BYTES or unsent >= _UNSENT_BYTES):
            self._full = not self._full
            for fd, read in self._sources.items():
                self._loop.on_readable(fd, None if self._full else read)
