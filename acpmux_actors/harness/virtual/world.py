"""Everything around the daemon, and the faults that can befall it. One seed decides all that happens."""

import itertools
import logging
from random import Random

import msgspec

from acpmux_actors.client import Record
from acpmux_actors.core.settings import Settings
from acpmux_actors.core.state import LOCAL
from acpmux_actors.core.vocabulary import Json
from acpmux_actors.harness.agent.cast import Cast
from acpmux_actors.harness.stage import no_process
from acpmux_actors.harness.virtual.clock import Clock
from acpmux_actors.harness.virtual.daemon import Daemon
from acpmux_actors.harness.virtual.disk import Disk
from acpmux_actors.harness.virtual.endpoint import Endpoint
from acpmux_actors.harness.virtual.hooks import Hooks, InjectedBug
from acpmux_actors.harness.virtual.host import HOME, Host
from acpmux_actors.harness.virtual.process import Process
from acpmux_actors.protocol.frames import PYTHON

log = logging.getLogger("acpmux")


class World:
    """The virtual `Stage`. Its faults take effect at once, so an action on its clock may call them."""

    home_path = HOME
    cwd = "/project"

    def __init__(self, seed: int = 0) -> None:
        self.random = Random(seed)
        self.clock = Clock(self.random)
        self.hooks = Hooks()
        self.disk = Disk(self.hooks)
        self.cast = Cast()
        self.settings = Settings()
        self.environ = {"PATH": "/bin"}
        self.daemon: Daemon | None = None
        self.revival_ms = 0  # from a daemon's death to the next one's start
        self.hosts: dict[str, Host] = {}  # by link
        self.unreachable: set[str] = set()  # hosts, by name
        self.programs = {PYTHON}  # those that are installed; each is the scripted agent
        self.missing_dirs: set[str] = set()  # every other directory exists
        self.worktrees: dict[str, str] = {}  # each branch's directory
        self.trusted: dict[str, Json] = {}
        self.conversations: dict[str, list[str]] = {}
        self.journal: list[Json] = []
        self.notified: list[Record] = []
        self.new_pid = itertools.count(100).__next__
        self._bugs = _Bugs(self)
        log.addHandler(self._bugs)

    def close(self) -> None:
        log.removeHandler(self._bugs)
        if self.daemon:
            self.daemon.die()
        for host in self.hosts.values():
            host.die()
        self.disk.close()

    def new_token(self) -> str:
        return f"{self.random.getrandbits(128):032x}"

    def record(self, entry: Json) -> None:
        self.journal.append(entry)
        for hook in self.hooks.journal:
            hook(entry)

    def note(self, event: str, text: str) -> None:
        self.record({"at": self.clock.now, "name": None, "event": event, "text": text})

    def configure(self, config: Json, cast: Cast) -> None:
        self.settings, self.cast = msgspec.convert(config, Settings), cast

    def endpoint(self, agent: str | None = None) -> Endpoint:
        return Endpoint(self, self.process(agent) if agent else None)

    def process(self, name: str) -> Process:
        for process in self.processes():
            if process.agent.name == name:
                return process
        raise no_process(name)

    def processes(self) -> list[Process]:
        return [each for host in self.hosts.values() for each in host.processes.values() if each.is_alive]

    # Time

    def settle(self) -> None:
        self.clock.advance(0)

    def advance(self, ms: int) -> None:
        self.clock.advance(ms)

    def tick(self, limit_ms: int) -> int:
        following = self.clock.next_instant()
        ms = limit_ms if following is None else min(limit_ms, following - self.clock.now)
        self.clock.advance(ms)
        return ms

    # Starting things

    def start_daemon(self) -> Daemon:
        if not (self.daemon and self.daemon.is_alive):
            self.daemon = Daemon(self)
        return self.daemon

    def listening_daemon(self) -> Daemon:
        self.clock.run_until(lambda: self.start_daemon().is_listening)
        return self.start_daemon()

    def reach(self, link: str) -> Host | None:
        if _host_of(link) in self.unreachable:
            return None
        if link not in self.hosts or not self.hosts[link].is_alive:
            self.hosts[link] = Host(self, link)
        return self.hosts[link]

    # Faults

    def crash_daemon(self, restart: bool = True, where: str = "") -> None:
        if self.daemon and self.daemon.is_alive:
            self.note("fault", f"the daemon dies {where}".strip())
            self.daemon.die()
            if restart:
                self.clock.after(self.revival_ms, self.start_daemon)

    def crash_host(self, name: str = LOCAL) -> None:
        self.note("fault", f"the host {name or 'on this machine'} dies")
        for host in self._hosts_named(name):
            host.die()

    def kill_agent(self, name: str) -> None:
        self.note("fault", f"{name} is killed")
        self.process(name).end("was ended by SIGKILL")

    def lose_power(self, restart: bool = True, surviving: int = 0) -> None:
        """`surviving` of the commits since the last fsync had reached the disk all the same."""
        self.note("fault", f"the power fails, and {max(0, self.disk.unsynced - surviving)} commits are lost")
        self.crash_daemon(restart)
        self.crash_host()
        self.disk.lose_power(surviving)

    def drop_link(self, name: str) -> None:
        """Cuts the connection. A remote host then stays out of reach until `restore_link`."""
        self.note("fault", f"the link to {name or 'the host on this machine'} drops")
        if name != LOCAL:
            self.unreachable.add(name)
        for host in self._hosts_named(name):
            host.hang_up()

    def restore_link(self, name: str) -> None:
        self.note("fault", f"{name} can be reached again")
        self.unreachable.discard(name)

    def _hosts_named(self, name: str) -> list[Host]:
        return [host for link, host in self.hosts.items() if name in (link, _host_of(link)) and host.is_alive]


def _host_of(link: str) -> str:
    return link.partition("/")[0]


class _Bugs(logging.Handler):
    """The engine survives its own bugs and only logs them, but a test must not miss one."""

    def __init__(self, world: World) -> None:
        super().__init__(logging.ERROR)
        self._world = world

    def emit(self, record: logging.LogRecord) -> None:
        if record.exc_info and isinstance(record.exc_info[1], InjectedBug):
            self._world.note("fault", f"an actor raises on {record.exc_info[1]}")
        else:
            self._world.note("daemon_failed", self.format(record))
