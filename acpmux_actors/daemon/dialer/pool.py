"""The way to a host in a Ray pool. Ray itself runs only in a bridge process, one for each cluster."""

import asyncio
import os
import socket
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress

import msgspec

from acpmux_actors.daemon.dialer.link_process import LinkProcess
from acpmux_actors.daemon.dialer.route import HostGone, MachineGone, Unreachable
from acpmux_actors.protocol.pool import Order, PlacementResult
from acpmux_actors.system.home import connect, listen

IDLE_S = 60.0


class Bridge:
    """Its process starts for the first link, and ends a while after the last."""

    def __init__(self, address: str, path: str) -> None:
        self.address, self._path = address, path
        self._process: LinkProcess | None = None
        self._users = 0
        self._timer: asyncio.TimerHandle | None = None

    def enter(self) -> tuple[LinkProcess, socket.socket]:
        if not self._process or self._process.code is not None:
            self.end()
            # It gets a socket that already listens, so links can queue while Ray starts.
            with listen(self._path) as listener:
                argv = [sys.executable, "-P", "-m", "acpmux_actors.pool", self.address]
                self._process = LinkProcess(argv, listener.fileno(), subprocess.DEVNULL)
        sock = connect(self._path)
        self._users += 1
        if self._timer:
            self._timer.cancel()
        return self._process, sock

    def leave(self) -> None:
        self._users -= 1
        if not self._users:
            self._timer = asyncio.get_running_loop().call_later(IDLE_S, self.end)

    def end(self) -> None:
        if self._process:
            self._process.end()
            with suppress(FileNotFoundError):
                os.unlink(self._path)
        self._process = None


class PoolRoute:
    def __init__(self, bridge: Bridge, order: Order, on_placed: Callable[[str], None]) -> None:
        self._bridge, self._order, self._on_placed = bridge, order, on_placed
        self._process: LinkProcess | None = None

    async def open(self, greeting: bytes) -> socket.socket:
        self._process, sock = self._bridge.enter()
        try:
            outcome = await self._ask(sock)
            if outcome.error:
                kind = HostGone if outcome.is_gone else MachineGone if outcome.has_node_left else Unreachable
                raise kind(outcome.error)
            self._on_placed(outcome.node)
            await asyncio.get_running_loop().sock_sendall(sock, greeting)
        except BaseException:
            sock.close()
            raise
        return sock

    async def _ask(self, sock: socket.socket) -> PlacementResult:
        loop, answer = asyncio.get_running_loop(), b""
        sock.setblocking(False)
        with suppress(ConnectionError):
            await loop.sock_sendall(sock, msgspec.json.encode(self._order) + b"\n")
            while data := await loop.sock_recv(sock, 1 << 16):
                if (answer := answer + data).endswith(b"\n"):
                    return msgspec.json.decode(answer, type=PlacementResult)
        raise ConnectionError("the connection to Ray failed")

    async def explain(self, fault: str, remedy: str | None) -> str:
        words = await self._process.last_words() if self._process else ""
        usual = f"Check that ray is installed here, and that a cluster runs at {self._bridge.address!r}"
        return f"{fault}. {remedy or usual}.{words}"

    def close(self) -> None:
        if self._process:
            self._bridge.leave()
