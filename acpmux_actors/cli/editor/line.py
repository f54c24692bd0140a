"""A `Client` on the event loop, which is read whenever the daemon has written."""

import asyncio
from collections.abc import Callable

from acpmux_actors.client.local import LocalEndpoint, SocketTransport
from acpmux_actors.system.home import Home


class Line:
    """The client's endpoint and its transport. `on_news` is called when there may be something to take."""

    def __init__(self, on_news: Callable[[], None]) -> None:
        self._loop = asyncio.get_running_loop()
        self._on_news = on_news
        self._local = LocalEndpoint(Home())
        self._transport: SocketTransport | None = None
        self.caller, self.environ, self.now = self._local.caller, self._local.environ, self._local.now
        self.umask = self._local.umask
        self.connections = 0

    @property
    def is_up(self) -> bool:
        return self._transport is not None

    def connect(self, *, again: bool) -> "Line":
        self._transport = self._local.connect(again=again)
        self._loop.add_reader(self._transport, self._on_news)
        self.connections += 1
        return self

    def send(self, data: bytes) -> None:
        assert self._transport
        self._loop.call_soon(self._on_news)  # waiting for the answer may also read notifications
        self._transport.send(data)

    def receive(self, timeout: float | None) -> bytes:
        assert self._transport
        return self._transport.receive(timeout)

    def close(self) -> None:
        assert self._transport
        self._loop.remove_reader(self._transport)
        self._transport.close()
        self._transport = None
        self._loop.call_soon(self._on_news)  # which reconnects
