"""The asynchronous face, for asyncio."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import Self

from acpmux_actors.client.connection import DaemonConnection
from acpmux_actors.client.local import POLL_SECONDS, READ_BYTES, LocalEndpoint
from acpmux_actors.client.verbs import Path, Verbs
from acpmux_actors.system.home import Home


class AsyncioConnection(DaemonConnection):
    def __init__(self, endpoint: LocalEndpoint, on_lost: Callable[[], object]) -> None:
        super().__init__(endpoint)
        self._attempts, self._on_lost = endpoint.attempts, on_lost
        self._writer: asyncio.StreamWriter | None = None
        self._dialing, self._news = asyncio.Lock(), asyncio.Event()

    async def flush(self) -> None:
        async with self._dialing:
            if not self._writer and self.channel.needs_daemon:
                with self._connecting() as again:
                    attempts = self._attempts(again=again)
                    while not (sock := next(attempts)):
                        await asyncio.sleep(POLL_SECONDS)
                    reader, self._writer = await asyncio.open_unix_connection(sock=sock)
                self._reading = asyncio.create_task(self._read(reader))
        if self._writer:
            self._writer.write(b"".join(self.channel.outgoing()))

    async def _read(self, reader: asyncio.StreamReader) -> None:
        with suppress(ConnectionError):
            while data := await reader.read(READ_BYTES):
                self.channel.received(data)
                self._wake()
        self._drop()
        self._on_lost()

    async def _listen(self, timeout: float | None) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(timeout):
                await self._news.wait()

    def _wake(self) -> None:
        self._news.set()
        self._news.clear()

    def _drop(self) -> None:
        if self._writer:
            self._reading.cancel()
            self._writer.transport.abort()
        self._writer = None
        self.channel.lost()
        self._wake()


class AsyncClient(Verbs):
    """`Client`'s verbs, to await. Many tasks may share it. `on_lost` is called when the daemon goes away."""

    def __init__(self, home: Path | None = None, start: bool = True, on_lost: Callable[[], object] = bool):
        self.home = Home(home)
        super().__init__(AsyncioConnection(LocalEndpoint(self.home, start=start), on_lost))

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        self.close()
