"""The Ray actor that holds one session's resources, and carries the link to its host on this node."""

import asyncio
import os
import socket
import subprocess
import sys
import threading
from contextlib import suppress

import ray

from acpmux_actors.host import paths
from acpmux_actors.system.home import connect

READ_BYTES = 1 << 16  # Ray passes this much inside the call, without its object store
# These describe the worker, not the machine, and may hold the cluster's token.
_RAY_VARIABLES = ("RAY_", "PYTHONBREAKPOINT", "SPT_NOENV")


class Carrier:
    """It lives as long as its host, and the host no longer than it.

    Connections are numbered, so that a late call from a dead bridge cannot touch the next one.
    """

    def __init__(self, name: str) -> None:
        self._home = paths.remote_home(paths.REMOTE_HOMES, name)
        self._connections: dict[int, tuple[asyncio.StreamReader, asyncio.StreamWriter]] = {}
        self._number = 0
        # By way of the command, the host is not our child: Ray would kill a child before it could clean up.
        argv = [sys.executable, "-P", "-m", "acpmux_actors", "host", "--home", paths.REMOTE_HOMES]
        env = {key: value for key, value in os.environ.items() if not key.startswith(_RAY_VARIABLES)}
        started = subprocess.run(argv, input=f"{name}\n", env=env, capture_output=True, text=True)
        if started.returncode:
            raise OSError(started.stderr.strip())
        held = connect(paths.tether_socket(self._home)), ray.util.get_current_placement_group()
        threading.Thread(target=_hold, args=held, daemon=True).start()

    async def open(self) -> tuple[str, int]:
        """Returns this node's address, and the number of a new connection to the host."""
        self._number = number = self._number + 1
        self._connections[number] = await asyncio.open_unix_connection(sock=connect(self._home.link_socket))
        return ray.util.get_node_ip_address(), number

    async def read(self, number: int) -> bytes:
        """Empty at the end."""
        with suppress(ConnectionError, KeyError):
            if data := await self._connections[number][0].read(READ_BYTES):
                return data
        await self.hang_up(number)
        return b""

    async def write(self, number: int, data: bytes) -> None:
        with suppress(ConnectionError, KeyError):
            writer = self._connections[number][1]
            writer.write(data)
            await writer.drain()

    async def hang_up(self, number: int) -> None:
        with suppress(KeyError):
            self._connections.pop(number)[1].close()


def _hold(tether: socket.socket, group: object) -> None:
    """Gives the resources back once the host has left, which also ends this actor."""
    with suppress(ConnectionError):
        tether.recv(1)
    ray.util.remove_placement_group(group)
