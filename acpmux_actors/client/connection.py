"""All that the verbs need of the world. The simulator gives the same in memory, on its own clock."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Protocol

from acpmux_actors.client.channel import Channel
from acpmux_actors.core.errors import Refusal

GREETING_SECONDS = 15


class Transport(Protocol):
    """One connection. `send` and `receive` raise ConnectionError once the daemon has closed it."""

    def send(self, data: bytes) -> None: ...

    def receive(self, timeout: float | None) -> bytes:
        """The next bytes, or none if `timeout` seconds pass first."""

    def close(self) -> None: ...


class DaemonEndpoint(Protocol):
    @property
    def caller(self) -> Mapping[str, str] | None:
        """The `callerSession` to present, if this process is one of that daemon's agents."""

    @property
    def environ(self) -> Mapping[str, str]:
        """The environment for the agents of a new tree."""

    @property
    def umask(self) -> int: ...

    def connect(self, *, again: bool) -> Transport:
        """`again` is true when a connection was lost in the middle of something."""

    def give_up(self) -> None:
        """A connection has not been greeted in time. Raises a Refusal, unless it is worth waiting on."""

    def now(self) -> float:
        """Seconds on the clock that timeouts follow."""


class DaemonConnection(ABC):
    """Moves a channel's bytes. Each face has its own way to wait."""

    def __init__(self, endpoint: DaemonEndpoint) -> None:
        self.endpoint, self.channel = endpoint, Channel()

    @abstractmethod
    async def flush(self) -> None:
        """Connects if need be, and sends what the channel has to say."""

    @abstractmethod
    async def _listen(self, timeout: float | None) -> None:
        """Returns once the channel has had news, or the time is up."""

    @abstractmethod
    def _drop(self) -> None: ...

    async def until(self, ready: Callable[[], object], timeout: float | None = None) -> None:
        """Takes in what the daemon sends until `ready()` holds or the time is up."""
        time_left = self.countdown(timeout)
        while not ready():
            await self.flush()
            remaining = time_left()
            if not ready() and self.channel.awaits_greeting:
                await self._await_greeting(remaining)
            elif not ready():
                await self._listen(remaining)
            if remaining == 0:
                return

    async def _await_greeting(self, timeout: float | None) -> None:
        if timeout is not None and timeout < GREETING_SECONDS:
            return await self._listen(timeout)
        time_left = self.countdown(GREETING_SECONDS)
        await self._listen(GREETING_SECONDS)
        if self.channel.awaits_greeting and not time_left():
            self.endpoint.give_up()
        return None

    def countdown(self, timeout: float | None) -> Callable[[], float | None]:
        """Gives the seconds that are left."""
        end = self.endpoint.now() + (timeout or 0)
        return lambda: None if timeout is None else max(0, end - self.endpoint.now())

    def surroundings(self) -> dict[str, Any]:
        return {"env": dict(self.endpoint.environ), "umask": self.endpoint.umask}

    def close(self) -> None:
        self.channel.fail(Refusal("client.closed", "The client was closed before the answer came."))
        self._drop()

    @contextmanager
    def _connecting(self) -> Iterator[bool]:
        try:
            yield self.channel.connecting()
        except Refusal as refusal:
            self.channel.fail(refusal)
            raise
        caller = self.endpoint.caller
        self.channel.connected({"callerSession": caller} if caller else self.surroundings())
