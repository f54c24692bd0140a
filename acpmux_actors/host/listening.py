"""The host's listening sockets."""

import os
import socket
from collections.abc import Callable

from acpmux_actors.host import pipes
from acpmux_actors.host.loop import Loop
from acpmux_actors.system.home import identity, listen

_RETRY_SECONDS = 0.1


class ListeningSocket:
    """Hands over each new connection, set not to block."""

    def __init__(self, loop: Loop, path: str, on_connection: Callable[[socket.socket], object]) -> None:
        self.path = path
        self._loop = loop
        self._on_connection = on_connection
        self._listen()

    def _listen(self) -> None:
        self._socket, self._file = listen(self.path), identity(self.path)
        self._socket.setblocking(False)
        self._watch()

    def restore(self) -> None:
        """Listens again if its file has been deleted."""
        if identity(self.path) != self._file:
            self.close()
            self._listen()

    def close(self) -> None:
        self._loop.cancel(self._watch)
        self._loop.on_readable(self._socket.fileno(), None)
        self._socket.close()

    def _watch(self) -> None:
        self._loop.on_readable(self._socket.fileno(), self._accept)

    def _accept(self) -> None:
        try:
            connection, _ = self._socket.accept()
        except OSError:  # out of descriptors: trying again at once would spin
            self._loop.on_readable(self._socket.fileno(), None)
            self._loop.after(_RETRY_SECONDS, self._watch)
            return
        connection.setblocking(False)
        self._on_connection(connection)


def read_name(loop: Loop, fd: int, on_name: Callable[[str, bytes], None]) -> None:
    """Calls back with a connection's first line and what followed it, or closes it if none comes."""
    seen = b""

    def read() -> None:
        nonlocal seen
        data = pipes.read(fd)
        seen += data or b""
        name, newline, rest = seen.partition(b"\n")
        if newline:
            loop.on_readable(fd, None)
            on_name(os.fsdecode(name), rest)
        elif data == b"" or len(seen) > pipes.READ_BYTES:
            loop.on_readable(fd, None)
            os.close(fd)

    loop.on_readable(fd, read)
