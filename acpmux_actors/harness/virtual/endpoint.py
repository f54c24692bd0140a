"""A client's way into the virtual world. Waiting for an answer is what makes its time pass."""

import math
from typing import TYPE_CHECKING

from acpmux_actors.core.errors import Refusal
from acpmux_actors.core.state import LOCAL
from acpmux_actors.harness.virtual.clock import START
from acpmux_actors.harness.virtual.pipe import Pipe
from acpmux_actors.harness.virtual.process import Process

if TYPE_CHECKING:
    from acpmux_actors.harness.virtual.world import World


class Socket:
    """The virtual `Transport`."""

    requests: Pipe

    def __init__(self, world: "World") -> None:
        self.replies = Pipe(world.clock, self._arrived)
        self._clock = world.clock
        self._unread = bytearray()
        self._has_ended = False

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


class Endpoint:
    """The person's, or that of a command which an agent's process runs."""

    def __init__(self, world: "World", agent: Process | None) -> None:
        self.environ, self.umask = world.environ, 0o022
        self.caller: dict[str, str] | None = None
        if agent:
            env = agent.env
            self.caller = {"sessionId": env["ACPMUX_SESSION_ID"], "token": env["ACPMUX_SESSION_TOKEN"]}
        self._world = world
        self._agent = agent

    def now(self) -> float:
        return (self._world.clock.now - START) / 1000

    def connect(self, *, again: bool) -> Socket:
        world, agent, socket = self._world, self._agent, Socket(self._world)
        if agent and agent.host.link != LOCAL:
            if not agent.host.is_alive:
                raise Refusal("daemon.not_running", "The host that this agent ran on has gone.")
            socket.requests = agent.host.open("command", agent.stream, socket.replies)
            return socket
        lineage = [world.new_pid(), *([agent.pid, agent.host.pid] if agent else [])]
        socket.requests = world.listening_daemon().accept(socket.replies, lineage)
        return socket
