"""Gives the engine a real socket, clock, hosts and settings, on an asyncio loop."""

import asyncio
import gc
import logging
import os
import shutil
import signal
import sys
import time
from collections.abc import Callable, Mapping
from contextlib import closing, suppress

from acpmux_actors.actors.secrets import Secrets
from acpmux_actors.core.settings import ProjectFile, Settings, Trusted
from acpmux_actors.daemon.awake import KeepAwake
from acpmux_actors.daemon.config import ConfigFile, read_project
from acpmux_actors.daemon.dialer import Dialer
from acpmux_actors.daemon.engine import Engine
from acpmux_actors.daemon.listener import Listener
from acpmux_actors.daemon.notifier import Notifier
from acpmux_actors.daemon.trust import TrustFile
from acpmux_actors.store.file import StoreFile
from acpmux_actors.store.opening import open_store
from acpmux_actors.system import launch
from acpmux_actors.system.descriptors import DescriptorLimit
from acpmux_actors.system.home import Home
from acpmux_actors.system.projects import checkout_of
from acpmux_actors.system.watching import SETTLE_SECONDS, watch_folder

# Nothing tells the daemon that the machine has slept, and a retry may have become due meanwhile.
LONGEST_SLEEP_S = 60

log = logging.getLogger("acpmux")


def run(home: Home, foreground: bool) -> None:
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")
    with closing(open_store(home.store)) as store:  # after the loop, whose last callbacks still read it
        asyncio.run(_serve(home, store, foreground))


async def _serve(home: Home, store: StoreFile, foreground: bool) -> None:
    server = Server(home, store, revive=not foreground)
    await server.start()
    engine, loop = server.engine, asyncio.get_running_loop()
    for number in (signal.SIGTERM, signal.SIGINT):
        loop.add_signal_handler(number, engine.stopping.begin, False)
    gc.freeze()  # or every full collection would walk the modules again
    if foreground:
        print(f"acpmux listens on {home.socket}", file=sys.stderr)
    else:
        launch.report_ready()
    await server.serve()


class Server:
    """The real `Ports`."""

    def __init__(self, home: Home, store: StoreFile, revive: bool) -> None:
        self.socket_path = home.socket
        self._home, self._store = home, store
        self._loop = asyncio.get_running_loop()
        self._config = ConfigFile(home.config)
        self._trust = TrustFile(home.trusted)
        self._alarm: asyncio.TimerHandle | None = None
        self._will_step = False
        self._is_watched = self._is_in_place = False  # the store; a watch spares each step a look at it
        self._finished: asyncio.Future[bool] = self._loop.create_future()
        self.engine = Engine(store, self, Secrets(dict(os.environ), lambda: os.urandom(24).hex()))
        descriptors = DescriptorLimit()
        self._listener = Listener(self.engine, self._step, home.socket, descriptors.most)
        self._dialer = Dialer(home, self.engine, revive, descriptors)
        self.dial, self.send = self._dialer.dial, self._dialer.send
        notifier = Notifier(home.path)
        self.notify, self.notify_problem = notifier.run, notifier.problem
        self.keep_awake = KeepAwake().set

    async def start(self) -> None:
        """Clients wait until the host is known, because that is how agents are told from the person."""
        self.engine.start()
        await self._dialer.local_host()
        self.engine.step()
        await self._listener.listen()
        if watch := watch_folder(self._home.path):
            self._loop.add_reader(watch[0], self._files_changed, watch[1])
            self._is_watched, self._is_in_place = True, False

    async def serve(self) -> None:
        keep_agents = await self._finished
        await self._listener.close()
        await self._dialer.take_leave(keep_agents)

    def _files_changed(self, reset: Callable[[], object]) -> None:
        reset()
        self._is_in_place = False
        self.wake()
        self._restoring = self._loop.create_task(self._restore_files())

    async def _restore_files(self) -> None:
        await asyncio.sleep(SETTLE_SECONDS)
        if not self._finished.done():
            with suppress(OSError):
                launch.try_lock(self._home.lock)  # takes it only if the file is a new one
                await self._listener.listen()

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
        if self._finished.done():
            return
        if self._is_in_place or self._store.is_in_place():
            self._is_in_place = self._is_watched
            gc.disable()  # a step that makes many records would be collected over and over, for nothing
            try:
                self.engine.step()
            finally:
                gc.enable()
        else:  # whatever it accepted from now on would be lost
            log.warning("The store has been deleted or moved, so the daemon ends its agents and exits")
            self.finish(keep_agents=False)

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
