"""The real connections to hosts: this machine's, those behind a command, and those in a Ray pool."""

import asyncio
from functools import partial

from acpmux_actors.core.state import LOCAL
from acpmux_actors.daemon.dialer.routes import Routes
from acpmux_actors.daemon.dialer.supervisor import LinkSupervisor
from acpmux_actors.daemon.engine import Engine
from acpmux_actors.system.descriptors import DescriptorLimit
from acpmux_actors.system.home import Home

LEAVE_S = 10.0


class Dialer:
    def __init__(self, home: Home, engine: Engine, revive: bool, descriptors: DescriptorLimit) -> None:
        self._engine, self._revive = engine, revive
        self._routes = Routes(home, engine, descriptors)
        self._supervisors: dict[str, LinkSupervisor] = {}

    def dial(self, link: str) -> None:
        if supervisor := self._supervisors.get(link):
            supervisor.stir()
        else:
            on_done = partial(self._supervisors.pop, link)
            self._supervisors[link] = LinkSupervisor(self._engine, link, self._routes, self._revive, on_done)

    def send(self, link: str, data: bytes) -> None:
        self._supervisors[link].send(data)

    async def local_host(self) -> None:
        """Returns once this machine's host has answered."""
        if refusal := await self._supervisors[LOCAL].first_answer:
            raise refusal

    async def take_leave(self, keep_agents: bool) -> None:
        if tasks := [supervisor.take_leave(keep_agents) for supervisor in self._supervisors.values()]:
            await asyncio.wait(tasks, timeout=LEAVE_S)
