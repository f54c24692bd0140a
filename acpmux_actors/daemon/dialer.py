"""Keeps a connection to each host that is needed: at once after a drop, then with growing delays."""

import asyncio
import logging
import socket
from typing import cast

from acpmux_actors.core.errors import Refusal
from acpmux_actors.core.state import LOCAL
from acpmux_actors.daemon.engine import Engine
from acpmux_actors.protocol import frames
from acpmux_actors.protocol.link import LinkError, pack
from acpmux_actors.system import launch
from acpmux_actors.system.home import Home, connect

FIRST_DELAY_S = 0.25
LONGEST_DELAY_S = 30.0
LEAVE_S = 10.0
LOCAL_ATTEMPTS = 3

log = logging.getLogger("acpmux")


class LinkProtocol(asyncio.Protocol):
    def __init__(self, engine: Engine, name: str, revive: bool) -> None:
        self._engine, self._name, self._revive = engine, name, revive
        self.welcomed: asyncio.Future[str] = asyncio.get_running_loop().create_future()
        self.closed: asyncio.Future[str] = asyncio.get_running_loop().create_future()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)
        self.transport.write(self._engine.links.opened(self._name, self._revive))

    def data_received(self, data: bytes) -> None:
        try:
            if self._engine.links.receive(self._name, data) and not self.welcomed.done():
                self.welcomed.set_result("")
        except LinkError as error:
            self.closed.set_result(str(error))
            self.transport.abort()

    def connection_lost(self, exc: Exception | None) -> None:
        if not self.closed.done():
            self.closed.set_result("" if self.welcomed.done() else "it closed the link before it answered")


class Dialer:
    def __init__(self, home: Home, engine: Engine, revive: bool) -> None:
        self._home, self._engine, self._revive = home, engine, revive
        self._keepers: dict[str, asyncio.Task[None]] = {}
        self._open: dict[str, LinkProtocol] = {}
        self._is_leaving = False

    def dial(self, link: str) -> None:
        if not self._is_leaving and (link not in self._keepers or self._keepers[link].done()):
            self._keepers[link] = asyncio.create_task(self._keep(link))

    def send(self, link: str, data: bytes) -> None:
        self._open[link].transport.write(data)

    async def local_host(self) -> None:
        """Returns once this machine's host has answered."""
        self._local: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        await self._local

    async def _keep(self, name: str) -> None:
        failures = 0
        while not self._is_leaving and (not failures or self._engine.links.is_needed(name)):
            why = await self._converse(name)
            if self._is_leaving:
                return
            self._engine.links.closed(
                name, why and f"The host {name or 'on this machine'} is not reachable: {why}."
            )
            failures = failures + 1 if why else 0
            if name == LOCAL and failures >= LOCAL_ATTEMPTS and not self._local.done():
                self._local.set_exception(
                    Refusal("host.failed", f"The host did not start: {why}. See host.log.")
                )
            if failures:
                log.warning("Link %r: %s", name, why)
                await asyncio.sleep(min(FIRST_DELAY_S * 2 ** min(failures - 1, 10), LONGEST_DELAY_S))

    async def _converse(self, name: str) -> str:
        """One connection, to its end. Returns why it never came up, or nothing if it did."""
        loop = asyncio.get_running_loop()
        try:
            sock = await self._reach_local()
        except (OSError, LinkError) as error:
            return str(error)
        _, link = await loop.create_unix_connection(
            lambda: LinkProtocol(self._engine, name, self._revive), sock=sock
        )
        self._open[name] = link
        await asyncio.wait([link.welcomed, link.closed], return_when=asyncio.FIRST_COMPLETED)
        if name == LOCAL and link.welcomed.done() and not self._local.done():
            self._local.set_result(None)
        return await link.closed

    async def _reach_local(self) -> socket.socket:
        try:
            return connect(self._home.link_socket)
        except OSError:
            if complaint := launch.complaint(launch.spawn("host", self._home)):
                raise LinkError(complaint) from None
            return connect(self._home.link_socket)

    async def take_leave(self, keep_agents: bool) -> None:
        self._is_leaving = True
        links = [link for link in self._open.values() if not link.closed.done()]
        for link in links:
            link.transport.write(pack(frames.Goodbye() if keep_agents else frames.Shutdown()))
            if keep_agents:
                link.transport.close()
        if links:
            await asyncio.wait([link.closed for link in links], timeout=LEAVE_S)
