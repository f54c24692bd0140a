"""A way to wake a client that waits for the daemon."""

import select
import socket
from collections.abc import Callable
from contextlib import suppress

from acpmux_actors.client import Request
from acpmux_actors.client.local import LocalEndpoint, SocketTransport
from acpmux_actors.system.home import Home


class Bell(Request):
    """Ends the client's wait for notifications, from any thread: it counts as answered once it has rung."""

    def __init__(self) -> None:
        super().__init__(0, "", {}, repeatable=False)
        self._ear, self._button = socket.socketpair()
        self._ear.setblocking(False)
        self._button.setblocking(False)
        self._has_rung = False

    @property
    def done(self) -> bool:
        return self._has_rung

    def fileno(self) -> int:
        return self._ear.fileno()

    def ring(self) -> None:
        with suppress(OSError):  # it is ringing already, or nobody listens any more
            self._button.send(b"!")

    def hear(self) -> None:
        with suppress(BlockingIOError):
            self._has_rung |= bool(self._ear.recv(1 << 16))

    def reset(self) -> None:
        self.hear()
        self._has_rung = False

    def close(self) -> None:
        self._ear.close()
        self._button.close()


class _Transport:
    def __init__(self, inner: SocketTransport, bell: Bell) -> None:
        self._inner, self._bell = inner, bell
        self.send, self.close = inner.send, inner.close

    def receive(self, timeout: float | None) -> bytes:
        select.select([self._inner.fileno(), self._bell.fileno()], [], [], timeout)
        self._bell.hear()
        return self._inner.receive(0)


class WakeableEndpoint:
    def __init__(self, home: Home, bell: Bell, lost: Callable[[], None]) -> None:
        self._local, self._bell, self._lost = LocalEndpoint(home, start=False), bell, lost
        self.caller, self.environ, self.now = self._local.caller, self._local.environ, self._local.now
        self.umask = self._local.umask

    def connect(self, *, again: bool) -> _Transport:
        if again:
            self._lost()
        return _Transport(self._local.connect(again=again), self._bell)
