"""Gives the engine a real socket, clock, hosts and settings, on an asyncio loop."""

import asyncio
import os
import shutil
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import cast

from acpmux_actors.actors.secrets import Secrets
from acpmux_actors.core.settings import ProjectFile, Settings, Trusted
from acpmux_actors.daemon.config import ConfigFile, read_project
from acpmux_actors.daemon.dialer import Dialer
from acpmux_actors.daemon.engine import Engine
from acpmux_actors.daemon.notifier import Notifier
from acpmux_actors.daemon.trust import TrustFile
from acpmux_actors.store.store import Store
from acpmux_actors.system.home import Home, listen
from acpmux_actors.system.peers import is_host, peer_lineage
from acpmux_actors.system.projects import checkout_of

# Nothing tells the daemon that the machine has slept, and a retry may have become due meanwhile.
LONGEST_SLEEP_S = 60


class ClientProtocol(asyncio.Protocol):
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        lineage = peer_lineage(transport.get_extra_info("socket"))
        if os.getpid() in lineage:  # the daemon's own children act for the person, even if a host started it
            lineage = lineage[: lineage.index(os.getpid()) + 1]
        if any(pid in lineage and is_host(pid) for pid in self._engine.links.remote_host_pids()):
            lineage = []  # a "remote" host can be on this machine, and its agents are agents too
        self._transport = cast(asyncio.Transport, transport)
        self._connection = self._engine.connect(self._transport, lineage)

    def data_received(self, data: bytes) -> None:
        self._engine.receive(self._connection, data)

    def eof_received(self) -> bool:
        """A client may stop sending and still read, as `nc` does. Answers that are ready get written."""
        self._engine.step()
        return False

    def pause_writing(self) -> None:
        self._connection.pause()

    def resume_writing(self) -> None:
        self._engine.can_write(self._connection)

    def connection_lost(self, exc: Exception | None) -> None:
        self._engine.disconnect(self._connection)


class Server:
    """The real `Ports`."""

    def __init__(self, home: Home, store: Store, revive: bool) -> None:
        self.socket_path = home.socket
        self._loop = asyncio.get_running_loop()
        self._config = ConfigFile(home.config)
        self._trust = TrustFile(home.trusted)
        self._alarm: asyncio.TimerHandle | None = None
        self._will_step = False
        self._finished: asyncio.Future[bool] = self._loop.create_future()
        self.engine = Engine(store, self, Secrets(dict(os.environ), lambda: os.urandom(24).hex()))
        self._dialer = Dialer(home, self.engine, revive)
        self.dial, self.send = self._dialer.dial, self._dialer.send
        self.notify = Notifier(home.path).run

    async def start(self) -> None:
        """Clients wait until the host is known, because that is how agents are told from the person."""
        self.engine.start()
        await self._dialer.local_host()
        self.engine.step()
        engine = self.engine
        self._listener = await self._loop.create_unix_server(
            lambda: ClientProtocol(engine), sock=listen(self.socket_path), backlog=1024
        )

    async def serve(self) -> None:
        keep_agents = await self._finished
        self._listener.close()
        with suppress(FileNotFoundError):
            os.unlink(self.socket_path)
        await self._dialer.take_leave(keep_agents)

    def now(self) -> int:
        return time.time_ns() // 1_000_000

    def awake(self) -> int:
        return time.monotonic_ns() // 1_000_000

    def wake(self) -> None:
        if not self._will_step:
            self._will_step = True
            self._loop.call_soon(self._step)

    def _step(self) -> None:
        self._will_step = False
        if not self._finished.done():
            self.engine.step()

    def alarm(self, delay_ms: int) -> None:
        if self._alarm:
            self._alarm.cancel()
        self._alarm = self._loop.call_later(min(delay_ms / 1000, LONGEST_SLEEP_S), self.engine.ring)

    def read_settings(self) -> Settings:
        return self._config.read()

    def read_trusted(self) -> Trusted:
        return self._trust.read()

    def write_trusted(self, trusted: Trusted) -> None:
        self._trust.write(trusted)

    def read_project(self, directory: str) -> ProjectFile | None:
        return read_project(directory)

    def environment_of(self, pid: int) -> dict[str, str] | None:
        import psutil

        with suppress(psutil.Error):
            return psutil.Process(pid).environ()
        return None

    def is_in_repository(self, directory: str) -> bool:
        return checkout_of(directory) is not None

    def is_installed(self, program: str, env: Mapping[str, str]) -> bool:
        return shutil.which(program, path=env.get("PATH")) is not None

    def finish(self, keep_agents: bool) -> None:
        if not self._finished.done():
            self._finished.set_result(keep_agents)
