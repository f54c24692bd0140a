"""The way to this machine's host, which is started if it is not running or is of another version."""

import asyncio
import logging
import socket
from contextlib import suppress

from acpmux_actors.protocol.link import has_other_version
from acpmux_actors.system import launch
from acpmux_actors.system.descriptors import DescriptorLimit
from acpmux_actors.system.home import Home, connect
from acpmux_actors.system.peers import peer_lineage

log = logging.getLogger("acpmux")


class LocalRoute:
    def __init__(self, home: Home, descriptors: DescriptorLimit) -> None:
        self._home, self._descriptors = home, descriptors

    async def open(self, greeting: bytes) -> socket.socket:
        if not await asyncio.to_thread(self._has_host):
            with self._descriptors.original_limit():
                host = launch.spawn("host", self._home)
            if complaint := await asyncio.to_thread(launch.complaint, host):
                raise OSError(complaint)
        sock = connect(self._home.link_socket)
        sock.setblocking(False)
        await asyncio.get_running_loop().sock_sendall(sock, greeting)
        return sock

    def _has_host(self) -> bool:
        """Ends one that this version cannot speak to. Its sessions then go on as after a host's death."""
        with suppress(OSError), connect(self._home.link_socket) as sock:
            pids = peer_lineage(sock)[:1]
            if not has_other_version(sock):
                return True
            from acpmux_actors.system import ending

            for host in ending.find(*pids):
                log.info("Replacing the host of another version, pid %d", host.pid)
                ending.end_host(host)
        return False

    async def explain(self, fault: str, remedy: str | None) -> str:
        return f"{fault}. {remedy or 'See ' + self._home.file('host.log')}."

    def close(self) -> None:
        """The host outlives its connections."""
