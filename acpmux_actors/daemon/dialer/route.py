"""What every way to a host offers, and one dial along any of them."""

import asyncio
import socket
from typing import Protocol

from acpmux_actors.daemon.dialer.link_connection import LinkConnection

DIAL_S = 45.0  # well within the default time that an agent has to start

SAME_VERSION = "Install the same version of acpmux-actors at both ends"


class Unreachable(Exception):
    """The cause and the remedy."""


class HostGone(Unreachable):
    """It will not come back, and its agents have gone with it."""


class MachineGone(Unreachable):
    """With its disk, so no host can be started there either."""


class Route(Protocol):
    """Serves one connection."""

    async def open(self, greeting: bytes) -> socket.socket:
        """A connection on which `greeting` has been sent."""

    async def explain(self, fault: str, remedy: str | None) -> str:
        """Why no host answered, in full. Without a `remedy`, the route gives its own."""

    def close(self) -> None: ...


async def connect(route: Route, connection: LinkConnection, greeting: bytes) -> None:
    """Returns once a host has answered on `connection`."""
    remedy = None
    try:
        async with asyncio.timeout(DIAL_S):
            sock = await route.open(greeting)
            await asyncio.get_running_loop().create_unix_connection(lambda: connection, sock=sock)
            if await connection.answered():
                return
        fault = connection.fault or "it closed the link before it answered"
    except TimeoutError:
        connection.abort()
        fault = f"it did not answer within {DIAL_S:g} s"
    except OSError as error:
        fault = str(error)
    if connection.has_banner:
        remedy = "Make the shell's start-up files there print nothing when there is no terminal"
    elif connection.fault:
        fault, remedy = fault.removesuffix(f". {SAME_VERSION}"), SAME_VERSION
    raise Unreachable(await route.explain(fault, remedy))
