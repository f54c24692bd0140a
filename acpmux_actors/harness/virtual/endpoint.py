"""A client's way into the virtual world. Waiting for an answer is what makes its time pass."""

import math
from collections.abc import Callable

from acpmux_actors.harness.virtual.clock import START
from acpmux_actors.harness.virtual.pipe import Pipe
from acpmux_actors.harness.virtual.process import VirtualProcess
from acpmux_actors.harness.virtual.surroundings import Surroundings


class VirtualSocket:
    """The virtual `Transport`."""

    def __init__(self, world: Surroundings, connect: Callable[[Pipe], Pipe]) -> None:
        self.replies = Pipe(world.clock, self._arrived)
        self._clock = world.clock
        self._unread = bytearray()
        self._has_ended = False
        self.requests = connect(self.replies)

    def _arrived(self, data: bytes) -> None:
        self._unread += data
        self._has_ended = not data

    def send(self, data: bytes) -> None:
        if self.requests.is_closed:
            raise BrokenPipeError
        self.requests.write(data)

    def receive(self, timeout: float | None) -> bytes:
        ms = None if timeout is None else math.ceil(timeout * 1000 - 1e-3) or int(timeout > 0)
        self._clock.run_until(lambda: self._unread or self._has_ended, ms)
        if self._has_ended and not self._unread:
            raise ConnectionResetError
        data, self._unread = bytes(self._unread), bytearray()
        return data

    def close(self) -> None:
        self.requests.close()
        self.replies.abandon()


class VirtualEndpoint:
    """The person's, or that of a command which an agent's process runs."""

    def __init__(
        self, world: Surroundings, agent: VirtualProcess | None, connect: Callable[[Pipe], Pipe]
    ) -> None:
        self.environ, self.umask = world.environ, 0o022
        self.caller: dict[str, str] | None = None
        if agent:
            env = agent.env
            self.caller = {"sessionId": env["ACPMUX_SESSION_ID"], "token": env["ACPMUX_SESSION_TOKEN"]}
        self._world, self._connect = world, connect

    def give_up(self) -> None:
        """A virtual daemon is never frozen."""

    def now(self) -> float:
        return (self._world.clock.now - START) / 1000

    def connect(self, *, again: bool) -> VirtualSocket:
        return VirtualSocket(self._world, self._connect)
