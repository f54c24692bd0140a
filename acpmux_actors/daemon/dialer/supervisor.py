"""Keeps one link up while it is needed: at once after a drop, then with growing delays."""

import asyncio
import logging
import time
from collections.abc import Callable, Iterable
from contextlib import closing, suppress

from acpmux_actors.core.errors import Refusal
from acpmux_actors.core.settings import session_of
from acpmux_actors.core.state import LOCAL, SessionState
from acpmux_actors.daemon.dialer.link_connection import LinkConnection
from acpmux_actors.daemon.dialer.route import HostGone, MachineGone, Route, Unreachable, connect
from acpmux_actors.daemon.dialer.routes import Routes
from acpmux_actors.daemon.engine import Engine
from acpmux_actors.daemon.inputs import Do
from acpmux_actors.protocol import frames
from acpmux_actors.protocol.link import pack
from acpmux_actors.system.installation import this_installation

FIRST_DELAY_S = 0.25
LONGEST_DELAY_S = 30.0
STEADY_S = 10.0  # a connection that ends sooner counts as a miss
PATIENT_MISSES = 3  # after so many in a row, whoever waits for the link is told that it does not work

log = logging.getLogger("acpmux")


class LinkSupervisor:
    def __init__(
        self, engine: Engine, name: str, routes: Routes, revive: bool, on_done: Callable[[], object]
    ) -> None:
        self._engine, self._routes, self._revive, self._on_done = engine, routes, revive, on_done
        self._link = engine.links[name]
        self._host, self._pool_session = name.partition("/")[0], session_of(name)
        self._connection: LinkConnection | None = None
        self._misses = 0
        self._complaint = ""
        self._acknowledged = 0
        self._is_released = self._is_gone_for_good = False
        self._farewell: frames.Goodbye | frames.Shutdown | None = None
        self._stirred = asyncio.Event()
        self.first_answer: asyncio.Future[Refusal | None] = asyncio.get_running_loop().create_future()
        self._task = asyncio.create_task(self._keep())

    def stir(self) -> None:
        self._stirred.set()

    def send(self, data: bytes) -> None:
        assert self._connection
        self._connection.write(data)

    def take_leave(self, keep_agents: bool) -> asyncio.Task[None]:
        """To end the agents, a link that is down gets one more dial."""
        self._farewell = frames.Goodbye() if keep_agents else frames.Shutdown()
        self.stir()
        if self._connection and self._connection.is_welcomed:
            self._say_farewell(self._connection)
        elif keep_agents and self._link.name != LOCAL:  # the local host must hear that this is no crash
            self._task.cancel()
        return self._task

    def _say_farewell(self, connection: LinkConnection) -> None:
        if self._farewell is not None:
            connection.write(pack(self._farewell, self._link.window.received))
        if isinstance(self._farewell, frames.Goodbye):
            connection.close()

    # One attempt after another

    async def _keep(self) -> None:
        while True:
            began, self._is_gone_for_good = time.monotonic(), False
            why, is_lost = await self._attempt()
            if self._farewell is not None:
                if why and not is_lost:
                    log.warning("Agents may be left on %r: %s", self._host, why)
                return
            await self._report(why, is_lost)
            if not self._is_needed():
                self._on_done()
                return
            if not is_lost:
                await self._pause(spent=time.monotonic() - began)
            if self._farewell is not None and not self._link.run:
                return

    async def _attempt(self) -> tuple[str, bool]:
        """Returns what went wrong, if more than a drop, and whether the host is gone with its agents."""
        try:
            with closing(self._routes.to(self._link.name)) as route:
                lasted = await self._converse(route)
        except HostGone as error:
            return str(error), True
        except Exception as error:
            if not isinstance(error, Unreachable):  # a bug must not leave the link down for good
                log.exception("Dialling %r failed", self._link.name)
            self._misses, self._is_gone_for_good = self._misses + 1, isinstance(error, MachineGone)
            return str(error), False
        finally:
            self._connection = None
        self._misses = 0 if self._is_released else 1 if lasted >= STEADY_S else self._misses + 1
        if self._misses > PATIENT_MISSES:
            return "its link keeps dropping. Check the network, and host.log on that machine.", False
        return "", self._is_released

    async def _converse(self, route: Route) -> float:
        """Returns for how long the link was up."""
        self._connection = connection = LinkConnection(self._hear)
        self._acknowledged, self._is_released = 0, False
        installation = this_installation() if self._link.name == LOCAL else None
        await connect(
            route, connection, self._engine.links.opened(self._link.name, self._revive, installation)
        )
        self._say_farewell(connection)
        began, self._complaint = time.monotonic(), ""
        self._answer(None)
        if self._link.name != LOCAL:
            connection.watch(lambda: any(state.at_work for state in self._agents()))
        if fault := await connection.ended():
            log.warning("The link to %r was dropped: %s", self._host, fault)
        return time.monotonic() - began

    async def _report(self, why: str, is_lost: bool) -> None:
        links, name = self._engine.links, self._link.name
        message = why and f"The host {self._host or 'on this machine'} is not available: {why}"
        if message and message != self._complaint:
            log.warning("%s", message)
        self._complaint = message
        if why and self._misses >= PATIENT_MISSES:
            self._answer(Refusal("host.failed", message))
        links.closed(name, message, is_lost, self._is_gone_for_good)
        if not is_lost and not self._link.run and name != LOCAL:
            links.closed(name, is_lost=True)  # no host ever answered, so none needs the frames that wait
        heard = asyncio.Event()
        self._after_commit(heard.set, self.stir)
        await self._until(heard.is_set)

    async def _pause(self, spent: float) -> None:
        """A session that waits to start cuts the delay short. If that dial fails too, so does its start."""
        if self._misses > 1:
            with suppress(TimeoutError):
                async with asyncio.timeout(
                    min(FIRST_DELAY_S * 2 ** min(self._misses - 2, 10), LONGEST_DELAY_S) - spent
                ):
                    await self._until(lambda: any(map(_waits_to_start, self._agents())))

    async def _until(self, condition: Callable[[], bool]) -> None:
        while self._farewell is None and not condition():
            self._stirred.clear()
            await self._stirred.wait()

    def _answer(self, refusal: Refusal | None) -> None:
        if not self.first_answer.done():
            self.first_answer.set_result(refusal)

    # While the link is up

    def _hear(self, data: bytes) -> bool:
        is_welcomed = self._engine.links.receive(self._link.name, data)
        if self._link.name != LOCAL:
            self._after_commit(self._settle_up)
        return is_welcomed

    def _settle_up(self) -> None:
        """A remote host is acknowledged at once, so that both ends know when they are done with the other."""
        connection, received = self._connection, self._link.window.received
        if not connection or not self._link.is_up or self._is_released:
            return
        if self._pool_session and not self._is_needed():
            self._is_released = True  # the pool gets its resources back when the host leaves
            connection.write(pack(frames.Shutdown(), received))
        elif received != self._acknowledged:
            self._acknowledged = received
            connection.write(pack(frames.Ack(), received))

    def _after_commit(self, *actions: Callable[[], None]) -> None:
        engine = self._engine

        def apply() -> None:
            if self._link.acknowledged:  # or the next daemon would dial for frames that have arrived
                engine.links.change(self._link)
            engine.runtime.batch.afterwards.extend(actions)

        engine.submit(Do(apply))

    def _is_needed(self) -> bool:
        if self._pool_session:  # asked at every read, so it looks at no other session
            return bool(self._agents()) or self._engine.links.has_work_for(self._link.name)
        return self._engine.links.is_needed(self._link.name)

    def _agents(self) -> list[SessionState]:
        store = self._engine.runtime.store
        states: Iterable[SessionState | None] = (
            [store.session(self._pool_session)] if self._pool_session else store.live()
        )
        return [state for state in states if state and state.needs_host and state.link == self._link.name]


def _waits_to_start(state: SessionState) -> bool:
    return (
        state.process.is_starting and state.process.pid is None
        if state.process
        else bool(state.removal and state.removal.awaits_host)
    )
