"""A byte stream that keeps its order, and nothing else: reads are joined and split at random."""

from collections.abc import Callable

from acpmux_actors.harness.virtual.clock import Action, Clock

Receive = Callable[[bytes], object]

READ_BYTES = 1 << 18
SPLIT_CHANCE = 0.1


class Pipe:
    """`receive` gets no bytes, once, at the end."""

    def __init__(self, clock: Clock, receive: Receive) -> None:
        self.is_closed = False
        self.on_drained: Action | None = None
        self._clock = clock
        self._receive: Receive | None = receive
        self._waiting = bytearray()
        self._is_paused = self._is_scheduled = False

    @property
    def backlog(self) -> int:
        return len(self._waiting)

    def write_soon(self, data: bytes) -> None:
        self.write(data)

    def write(self, data: bytes) -> None:
        if data and not self.is_closed:
            self._waiting += data
            self._schedule()

    def close(self) -> None:
        """What has been written still arrives."""
        self.is_closed = True
        self._schedule()

    def cut(self) -> None:
        """Only some of what has been written arrives."""
        if not self.is_closed:
            del self._waiting[self._clock.random.randint(0, len(self._waiting)) :]
            self.close()

    def abandon(self) -> None:
        """The reader has gone."""
        self.is_closed, self._receive = True, None
        self._waiting.clear()

    def pause(self, is_paused: bool = True) -> None:
        self._is_paused = is_paused
        self._schedule()

    def _schedule(self) -> None:
        if not self._is_scheduled and not self._is_paused and (self._waiting or self.is_closed):
            self._is_scheduled = True
            self._clock.deliver(self._deliver)

    def _deliver(self) -> None:
        self._is_scheduled = False
        receive, waiting, random = self._receive, self._waiting, self._clock.random
        if self._is_paused or not receive:
            return
        size = min(len(waiting), READ_BYTES)
        if size and random.random() < SPLIT_CHANCE:
            size = random.randint(1, size)
        data = bytes(waiting[:size])
        del waiting[:size]
        if data:
            self._schedule()
        else:
            self._receive = None
        receive(data)
        if not waiting and self.on_drained:
            self.on_drained()
