"""The socket, and the thread that serves it."""

import asyncio
import ipaddress
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import uvicorn

from acpmux_actors.client import Refusal
from acpmux_actors.system.home import Home
from acpmux_actors.web.admission import TICKET_SECONDS, Admission
from acpmux_actors.web.app import application
from acpmux_actors.web.feed import SwarmFeed
from acpmux_actors.web.guard import HEADERS, WebGuard


class Served(NamedTuple):
    origin: str
    is_loopback: bool
    admission: Admission
    has_ended: threading.Event

    def link(self, seconds: float = TICKET_SECONDS) -> str:
        """Signs one browser in. A fragment is in no request, so no proxy logs it."""
        return f"{self.origin}/#ticket={self.admission.new_ticket(seconds)}"


class _RestingServer(uvicorn.Server):
    """uvicorn's own wakes ten times a second, to see whether it should stop."""

    def __init__(self, config: uvicorn.Config, feed: SwarmFeed) -> None:
        super().__init__(config)
        self.stopping, self._feed = asyncio.Event(), feed

    async def main_loop(self) -> None:
        await self.on_tick(0)  # which sets the headers
        async with self._feed.following():
            await self.stopping.wait()


@contextmanager
def serving(home: Home, address: str, port: int) -> Iterator[Served]:
    with _listen(address, port) as sock, asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
        bound, port = sock.getsockname()[:2]
        ip, admission, feed = ipaddress.ip_address(bound), Admission(), SwarmFeed(home)
        name = socket.gethostname() if ip.is_unspecified else address
        config = uvicorn.Config(
            WebGuard(application(feed), admission, [name]),
            http="h11",
            ws="none",
            lifespan="off",
            log_config=None,
            log_level="error",
            access_log=False,
            proxy_headers=False,
            server_header=False,
            date_header=False,
            headers=HEADERS,
            timeout_graceful_shutdown=1,
        )
        server, loop, has_ended = _RestingServer(config, feed), runner.get_loop(), threading.Event()

        def serve() -> None:
            try:
                runner.run(server.serve([sock]))
            finally:
                has_ended.set()

        (thread := threading.Thread(target=serve, daemon=True)).start()
        try:
            origin = f"http://[{name}]:{port}" if ":" in name else f"http://{name}:{port}"
            yield Served(origin, ip.is_loopback, admission, has_ended)
        finally:
            loop.call_soon_threadsafe(server.stopping.set)
            thread.join()


def _listen(address: str, port: int) -> socket.socket:
    try:
        family, *_, where = socket.getaddrinfo(address, port, type=socket.SOCK_STREAM)[0]
        sock = socket.create_server(where, family=family)
    except (OSError, UnicodeError) as error:
        cause = getattr(error, "strerror", "it is no address").partition(" (while")[0]
        advice = f"Cannot listen on {address}, port {port}: {cause}. Give another --listen or --port."
        raise Refusal("command.failed", advice) from None
    sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return sock
