"""The way to this machine's host, which is started if it is not running."""

import asyncio
import socket

from acpmux_actors.system import launch
from acpmux_actors.system.home import Home, connect


class LocalRoute:
    def __init__(self, home: Home) -> None:
        self._home = home

    async def open(self, greeting: bytes) -> socket.socket:
        try:
            sock = connect(self._home.link_socket)
        except OSError:
            if complaint := await asyncio.to_thread(launch.complaint, launch.spawn("host", self._home)):
                raise OSError(complaint) from None
            sock = connect(self._home.link_socket)
        sock.setblocking(False)
        await asyncio.get_running_loop().sock_sendall(sock, greeting)
        return sock

    async def explain(self, fault: str, remedy: str | None) -> str:
        return f"{fault}. {remedy or 'See ' + self._home.file('host.log')}."

    def close(self) -> None:
        """The host outlives its connections."""
