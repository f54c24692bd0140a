"""The daemon's socket, and the connections to it."""

import asyncio
import os
import socket
from collections.abc import Callable
from contextlib import suppress
from typing import cast

from acpmux_actors.core.errors import Refusal
from acpmux_actors.daemon.connection import ClientConnection
from acpmux_actors.daemon.engine import Engine
from acpmux_actors.protocol import jsonrpc
from acpmux_actors.system.home import identity, listen
from acpmux_actors.system.peers import is_host, peer_lineage

ACCEPTED_AT_ONCE = 16
SPARE_DESCRIPTORS = 100  # for the store, the links, and connections that are about to be turned away
LAST_CALLS_S = 0.02  # for those who have connected to be accepted, and so hear that the daemon leaves


class Listener:
    def __init__(self, engine: Engine, step: Callable[[], None], path: str, descriptors: int) -> None:
        self.engine, self.step, self._path = engine, step, path
        self.clients: dict[ClientConnection, asyncio.Transport] = {}  # oldest first
        self._most = max(descriptors - SPARE_DESCRIPTORS, descriptors // 2)
        self._server: asyncio.Server | None = None
        self._file: object = None

    async def listen(self) -> None:
        """Does nothing while the socket's file is in place."""
        if self._server and identity(self._path) == self._file:
            return
        sock, earlier = listen(self._path), self._server
        self._file = identity(self._path)
        self._server = await asyncio.get_running_loop().create_unix_server(
            lambda: ClientProtocol(self), sock=sock, backlog=ACCEPTED_AT_ONCE
        )
        sock.listen(socket.SOMAXCONN)  # asyncio has one number for both
        if earlier:
            earlier.close()

    async def close(self) -> None:
        assert self._server
        if identity(self._path) == self._file:  # or else the path may be a new daemon's
            with suppress(FileNotFoundError):
                os.unlink(self._path)
        await asyncio.sleep(LAST_CALLS_S)
        self._server.close()
        for connection in list(self.clients):
            self._dismiss(connection)

    def make_room(self) -> Refusal | None:
        """A client that waits for nothing connects again when it next has something to ask."""
        if len(self.clients) < self._most:
            return None
        if idle := next(filter(self.engine.is_idle, self.clients), None):
            self._dismiss(idle)
            return None
        return Refusal(
            "daemon.busy",
            f"The daemon has {self._most} connections in use, which is all that its `ulimit -n` allows. "
            "Close some, or raise that limit and run `acpmux daemon restart`.",
        )

    def _dismiss(self, connection: ClientConnection) -> None:
        self.engine.say_goodbye(connection)
        self.clients.pop(connection).close()


class ClientProtocol(asyncio.Protocol):
    def __init__(self, listener: Listener) -> None:
        self._listener, self._engine = listener, listener.engine

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        lineage = peer_lineage(transport.get_extra_info("socket"))
        if os.getpid() in lineage:  # the daemon's own children act for the person, even if a host started it
            lineage = lineage[: lineage.index(os.getpid()) + 1]
        if any(pid in lineage and is_host(pid) for pid in self._engine.links.remote_host_pids()):
            lineage = []  # a "remote" host can be on this machine, and its agents are agents too
        self._transport = cast(asyncio.Transport, transport)
        self._connection = self._engine.connect(self._transport, lineage)
        if refusal := self._listener.make_room():
            self._transport.write(jsonrpc.response(b"", refusal))
            self._transport.close()
        else:
            self._listener.clients[self._connection] = self._transport

    def data_received(self, data: bytes) -> None:
        self._engine.receive(self._connection, data)

    def eof_received(self) -> bool:
        """A client may stop sending and still read, as `nc` does. Answers that are ready get written."""
        self._listener.step()
        return False

    def pause_writing(self) -> None:
        self._connection.pause()

    def resume_writing(self) -> None:
        self._engine.can_write(self._connection)

    def connection_lost(self, exc: Exception | None) -> None:
        self._listener.clients.pop(self._connection, None)
        self._engine.disconnect(self._connection)
