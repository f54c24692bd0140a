"""The daemon and the hosts, and the faults that can befall them. One seed decides all that happens."""

import logging

import msgspec

from acpmux_actors.core.errors import Refusal
from acpmux_actors.core.settings import Settings
from acpmux_actors.core.state import LOCAL
from acpmux_actors.core.vocabulary import Json
from acpmux_actors.harness.agent.scripts import ScriptTable
from acpmux_actors.harness.backend import no_process
from acpmux_actors.harness.virtual.daemon import VirtualDaemon
from acpmux_actors.harness.virtual.endpoint import VirtualEndpoint
from acpmux_actors.harness.virtual.hooks import InjectedBug
from acpmux_actors.harness.virtual.host import VirtualHost
from acpmux_actors.harness.virtual.pipe import Pipe
from acpmux_actors.harness.virtual.process import VirtualProcess
from acpmux_actors.harness.virtual.surroundings import Surroundings

log = logging.getLogger("acpmux")


class World(Surroundings):
    """The virtual `Backend`. Its faults take effect at once, so an action on its clock may call them."""

    def __init__(self, seed: int = 0) -> None:
        super().__init__(seed)
        self.daemon: VirtualDaemon | None = None
        self.revival_ms = 0  # from a daemon's death to the next one's start
        self.hosts: dict[str, VirtualHost] = {}  # by link
        self.unreachable: set[str] = set()  # hosts, by name
        self._bugs = _Bugs(self)
        log.addHandler(self._bugs)

    def close(self) -> None:
        log.removeHandler(self._bugs)
        if self.daemon:
            self.daemon.die()
        for host in self.hosts.values():
            host.die()
        self.disk.close()

    def configure(self, config: Json, script_table: ScriptTable) -> None:
        self.settings, self.script_table = msgspec.convert(config, Settings), script_table

    def endpoint(self, agent: str | None = None) -> VirtualEndpoint:
        process = self.process(agent) if agent else None
        host = next((each for each in self.hosts.values() if process in each.processes.values()), None)

        def connect(replies: Pipe) -> Pipe:
            if not (process and host):
                return self.listening_daemon().accept(replies, [self.new_pid()])
            if host.link == LOCAL:
                return self.listening_daemon().accept(replies, [self.new_pid(), process.pid, host.pid])
            if not host.is_alive:
                raise Refusal("daemon.not_running", "The host that this agent ran on has gone.")
            return host.open("command", process.stream, replies)

        return VirtualEndpoint(self, process, connect)

    def process(self, name: str) -> VirtualProcess:
        for process in self.processes():
            if process.agent.name == name:
                return process
        raise no_process(name)

    def processes(self) -> list[VirtualProcess]:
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

    def start_daemon(self) -> VirtualDaemon:
        if not (self.daemon and self.daemon.is_alive):
            self.daemon = VirtualDaemon(self, self.reach, self.crash_daemon)
        return self.daemon

    def listening_daemon(self) -> VirtualDaemon:
        self.clock.run_until(lambda: self.start_daemon().is_listening)
        return self.start_daemon()

    def reach(self, link: str) -> VirtualHost | None:
        if _host_of(link) in self.unreachable:
            return None
        if link not in self.hosts or not self.hosts[link].is_alive:
            self.hosts[link] = VirtualHost(self, link)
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

    def _hosts_named(self, name: str) -> list[VirtualHost]:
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
