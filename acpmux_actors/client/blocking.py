"""The synchronous face. Its connection blocks and never suspends, so a verb runs to its end in one step."""

from collections.abc import AsyncGenerator, Callable, Coroutine, Iterator
from contextlib import suppress
from functools import wraps
from typing import Any, Self

from acpmux_actors.client.connection import DaemonConnection, DaemonEndpoint, Transport
from acpmux_actors.client.local import LocalEndpoint
from acpmux_actors.client.verbs import Path, Verbs
from acpmux_actors.system.home import Home


class BlockingConnection(DaemonConnection):
    _transport: Transport | None = None

    async def flush(self) -> None:
        while True:
            if not self._transport:
                with self._connecting() as again:
                    self._transport = self.endpoint.connect(again=again)
            try:
                for line in self.channel.outgoing():
                    self._transport.send(line)
                return
            except BaseException as error:
                if isinstance(error, ConnectionError):
                    with suppress(ConnectionError):  # it may have said why
                        self.channel.received(self._transport.receive(0))
                self._drop()  # also after a signal: half a line would spoil the next one
                if not isinstance(error, ConnectionError):
                    raise
                if not self.channel.needs_daemon:
                    return

    async def _listen(self, timeout: float | None) -> None:
        assert self._transport
        try:
            self.channel.received(self._transport.receive(timeout))
        except ConnectionError:
            self._drop()

    def _drop(self) -> None:
        if self._transport:
            self._transport.close()
        self._transport = None
        self.channel.lost()


class Client(Verbs):
    """A connection to a home's daemon, made at the first call. Use each from one thread at a time."""

    def __init__(
        self, home: Path | None = None, start: bool = True, *, endpoint: DaemonEndpoint | None = None
    ):
        self.home = Home(home)
        super().__init__(BlockingConnection(endpoint or LocalEndpoint(self.home, start=start)))
        self._awaitable = Verbs(self._connection)  # on which one verb awaits another

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @property
    def is_agent(self) -> bool:
        """Whether the daemon takes this process for one of its agents, and not for the person."""
        return bool(_finish(self._awaitable._is_agent()))

    def _bind(self, function: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(function)
        def blocking(*args: Any, **named: Any) -> Any:
            started = function(self._awaitable, *args, **named)
            return _iterate(started) if isinstance(started, AsyncGenerator) else _finish(started)

        return blocking


def _finish(coroutine: Coroutine[Any, Any, Any]) -> Any:
    try:
        coroutine.send(None)
    except StopIteration as end:
        return end.value
    raise RuntimeError("A verb may await only its connection.")


def _iterate(items: AsyncGenerator[Any, None]) -> Iterator[Any]:
    with suppress(StopAsyncIteration):
        while True:
            yield _finish(items.asend(None))
