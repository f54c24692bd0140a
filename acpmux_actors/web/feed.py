"""The swarm as it is now, for all open pages."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from acpmux_actors.client import Refusal
from acpmux_actors.client.asynchronous import AsyncClient
from acpmux_actors.system.home import Home
from acpmux_actors.view.swarm import SwarmState
from acpmux_actors.view.text import now_ms

REDIAL_SECONDS = 1


class SwarmFeed:
    """It never starts a daemon: a stop was someone's decision."""

    def __init__(self, home: Home) -> None:
        self.home = home
        self.client = AsyncClient(home.path, start=False)  # for pages' reads and actions
        self.swarm = SwarmState()
        self.trouble = ""  # why the swarm may be out of date
        self.connections = 0  # what was read before this last grew is out of date
        self.is_over = False
        self.listeners: set[asyncio.Event] = set()  # each is set at every change

    @asynccontextmanager
    async def following(self) -> AsyncIterator[None]:
        async with asyncio.TaskGroup() as tasks, self.client:
            task = tasks.create_task(self._follow())
            yield
            task.cancel()
        self.is_over = True
        self._tell()

    def _tell(self) -> None:
        for listener in self.listeners:
            listener.set()

    def _warn(self, trouble: str) -> None:
        self.trouble = trouble
        self._tell()

    async def _follow(self) -> None:
        while True:
            async with AsyncClient(
                self.home.path, False, lambda: self._warn("Lost the daemon. Reconnecting…")
            ) as client:
                try:
                    await self._watch(client)
                except Refusal as refusal:
                    self._warn(refusal.message)
                    await asyncio.sleep(REDIAL_SECONDS)

    async def _watch(self, client: AsyncClient) -> None:
        """Until the connection is lost. Pages keep the old swarm until the new one is whole."""
        swarm = SwarmState(await client.watch())
        swarm.offers = await client.offers()
        await _complete(client, swarm)
        self.swarm, self.connections = swarm, self.connections + 1
        self._warn("")
        while not self.trouble:
            due = min(swarm.stale_boards.values(), default=None)
            await client.news(due and max(0, due - now_ms()) / 1000, lambda: self.trouble)
            async for notification in client.notifications(0):
                swarm.take(notification)
            await _complete(client, swarm)
            self._tell()


async def _complete(client: AsyncClient, swarm: SwarmState) -> None:
    """Reads what no notification brings."""
    if swarm.has_stale_requests:
        swarm.take_requests(await client.asked())
    for root in swarm.due_boards(now_ms()):
        with suppress(Refusal):  # the tree has just gone; or the daemon has, and all is read again
            swarm.take_board(await client.tasks(root), now_ms())
