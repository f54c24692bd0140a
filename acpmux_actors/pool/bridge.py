"""Joins each connection from the daemon to a carrier in the cluster."""

import asyncio
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from typing import Any

import msgspec
from ray.exceptions import ActorDiedError, RayError

from acpmux_actors.pool import placement
from acpmux_actors.pool.carrier import READ_BYTES
from acpmux_actors.protocol.pool import Order, PlacementResult

PLACEMENTS_AT_ONCE = 256  # each may wait for room, in a thread

_GONE = "its Ray node or actor has gone, and the agent with it."
_INSTALL = "Check that every node has this version of acpmux-actors, in the Python that runs Ray"


async def serve(listener: socket.socket) -> None:
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(PLACEMENTS_AT_ONCE))
    server = await asyncio.start_unix_server(_join, sock=listener, backlog=socket.SOMAXCONN)
    await server.serve_forever()


async def _join(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with closing(writer), suppress(ConnectionError, RayError):
        order = msgspec.json.decode(await reader.readline(), type=Order)
        carrier, number, outcome = await _reach(order)
        writer.write(msgspec.json.encode(outcome) + b"\n")
        if not outcome.error:
            sending = asyncio.create_task(_send(reader, carrier, number))
            try:
                while data := await carrier.read.remote(number):
                    writer.write(data)
                    await writer.drain()
            finally:
                sending.cancel()


async def _send(reader: asyncio.StreamReader, carrier: Any, number: int) -> None:
    with suppress(ConnectionError, RayError):
        try:
            while data := await reader.read(READ_BYTES):
                await carrier.write.remote(number, data)
        finally:
            await carrier.hang_up.remote(number)


async def _reach(order: Order) -> tuple[Any, int, PlacementResult]:
    try:
        carrier = await asyncio.to_thread(placement.find if order.is_running else placement.place, order)
        node, number = await carrier.open.remote()
        return carrier, number, PlacementResult(node)
    except placement.NoPlace as error:
        outcome = PlacementResult(error=str(error), has_node_left=isinstance(error, placement.NodeLeft))
    except (placement.NoCarrier, RayError) as error:
        if not order.is_running:
            last_line = str(error).strip().rpartition("\n")[2]
            outcome = PlacementResult(
                error=f"its Ray actor failed to start. {_INSTALL}. It said:\n{last_line}"
            )
        elif isinstance(error, placement.NoCarrier | ActorDiedError):
            outcome = PlacementResult(error=_GONE, is_gone=True)
        else:
            return None, 0, PlacementResult(error=f"its Ray node does not answer ({type(error).__name__}).")
    await asyncio.to_thread(placement.release, order.name)
    return None, 0, outcome
