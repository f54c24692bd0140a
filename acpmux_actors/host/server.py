"""The host's life: greeting daemons, outliving them, and leaving nothing behind."""

import os
import signal
import socket
import sys
from contextlib import suppress

import msgpack

from acpmux_actors.host import paths, pipes
from acpmux_actors.host.helpers import Helpers
from acpmux_actors.host.listening import ListeningSocket, read_name
from acpmux_actors.host.loop import Callback
from acpmux_actors.host.machine import HostMachine, log, remove
from acpmux_actors.host.processes import ProcessInfo, ProcessTable
from acpmux_actors.host.revival import Revival
from acpmux_actors.host.run import HostRun
from acpmux_actors.protocol.frames import VERSION, Goodbye, Hello, Shutdown, Welcome
from acpmux_actors.protocol.link import MAGIC, LinkError, Packet, Reader, pack
from acpmux_actors.system.installation import Installation
from acpmux_actors.system.peers import peer_lineage
from acpmux_actors.system.watching import SETTLE_SECONDS, watch_folder

LINGER_SECONDS = 5.0
_UNHEARD_SECONDS = 24 * 3600.0  # for a daemon elsewhere to come for the output of agents that have exited
_FIRST_HELLO_SECONDS = 45.0  # through a tether's holder, it has far to come
_LAST_WORDS_SECONDS = 1.0
_FIELDS_OF_EVERY_VERSION = 4  # of Welcome


class _LinkSocket:
    """A connection to the link socket. It becomes the link by saying Hello."""

    def __init__(self, machine: HostMachine, fd: int) -> None:
        self.fd = fd
        self.reader = Reader()
        self.sink = pipes.BufferedWriter(machine.loop, fd)
        self.open = True


class HostServer:
    def __init__(self, machine: HostMachine, lock: int) -> None:
        self._machine = machine
        self._loop = loop = machine.loop
        self._lock = lock
        self._installation = machine.installation
        self._helpers = Helpers(machine)
        self._run = HostRun(machine, self._helpers, self._consider_leaving)
        self._earlier_runs: list[HostRun] = []
        self._revival = Revival(machine)
        self._link: _LinkSocket | None = None
        self._revive = False
        self._daemons_env: dict[str, str] | None = None
        self._leaving = False
        self._listeners = [ListeningSocket(loop, machine.relay_socket, self._relay_connected)]
        if machine.is_remote:
            self._listeners.append(ListeningSocket(loop, machine.home.socket, self._command_connected))
            self._listeners.append(
                ListeningSocket(loop, paths.tether_socket(machine.home), self._tether_connected)
            )
        self._listeners.append(ListeningSocket(loop, machine.home.link_socket, self._caller_connected))
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            loop.on_signal(number, self._leave)
        if watch := watch_folder(machine.home.path):
            loop.on_readable(watch[0], lambda: self._files_changed(watch[1]))

    def serve(self) -> None:
        self._consider_leaving()
        self._loop.run_until(lambda: self._leaving)
        self._revival.cancel()
        for listener in self._listeners:
            listener.close()
            if not self._home_is_gone():  # or else the path may be a new host's
                remove(listener.path)
        self._run.end()
        self._loop.run_until(lambda: all(run.idle for run in (self._run, *self._earlier_runs)))
        self._helpers.dismiss_idle()
        self._loop.run_until(lambda: self._helpers.are_gone)
        if self._machine.adopts_orphans:
            self._machine.reaper.end(self._strays, on_gone=self._loop.reap)
            self._loop.run_until(lambda: self._machine.reaper.idle)
        self._machine.temporary.clear()
        if self._machine.is_remote and not self._home_is_gone():
            self._machine.remove_home()
        if link := self._link:
            link.sink.flush_gathered()
            self._loop.after(_LAST_WORDS_SECONDS, link.sink.close)
            self._loop.run_until(lambda: not link.sink.backlog)

    def _leave(self) -> None:
        self._leaving = True

    def _home_is_gone(self) -> bool:
        return os.fstat(self._lock).st_nlink == 0 or not os.path.isdir(self._machine.home.path)

    def _files_changed(self, reset: Callback) -> None:
        reset()
        self._loop.after(SETTLE_SECONDS, self._check_files)

    def _check_files(self) -> None:
        if self._home_is_gone() and self._machine.is_remote:
            self._leave()  # no agent can reach it now, and its daemon will start another
        elif self._home_is_gone():
            self._consider_leaving()
        elif not self._leaving:
            for listener in self._listeners:
                listener.restore()

    def _consider_leaving(self) -> None:
        if self._link:
            return
        if self._home_is_gone():
            self._revival.cancel()
            self._leave()
        elif self._run.idle:
            is_unheard = self._machine.is_remote and self._run.outbox.holds_an_exit
            self._loop.after(_UNHEARD_SECONDS if is_unheard else LINGER_SECONDS, self._leave)

    def _strays(self, table: ProcessTable) -> list[ProcessInfo]:
        return table.with_descendants(
            process
            for process in table.processes.values()
            if process.parent == os.getpid() and not self._revival.started(process, table)
        )

    def _relay_connected(self, connection: socket.socket) -> None:
        lineage, fd = peer_lineage(connection), connection.detach()
        read_name(self._loop, fd, lambda agent, data: self._run.open_relay(fd, lineage, agent, data))

    def _command_connected(self, connection: socket.socket) -> None:
        lineage = peer_lineage(connection)
        self._run.open_command(connection.detach(), lineage)

    def _tether_connected(self, connection: socket.socket) -> None:
        def cut() -> None:
            self._loop.on_readable(connection.fileno(), None)
            connection.close()
            self._leave()

        self._loop.on_readable(connection.fileno(), cut)
        if not self._link and not self._run.used:
            self._loop.after(_FIRST_HELLO_SECONDS, self._leave)

    def _caller_connected(self, connection: socket.socket) -> None:
        if self._machine.has_sandboxes and self._may_be_an_agent(peer_lineage(connection)):
            connection.close()  # over the link, it could have a program started outside its sandbox
            return
        caller = _LinkSocket(self._machine, connection.detach())
        self._loop.on_readable(caller.fd, lambda: self._read(caller))

    def _may_be_an_agent(self, lineage: list[int]) -> bool:
        """The host inherits its agents' orphans. An empty lineage could have been anyone's."""
        return not lineage or (os.getpid() in lineage and self._revival.daemons.isdisjoint(lineage))

    def _read(self, caller: _LinkSocket) -> None:
        if (data := pipes.read(caller.fd)) is None:
            return
        try:
            packets = caller.reader.feed(data)
        except LinkError as error:
            log(f"dropped a link: {error}")
            self._turn_away(caller)
            return
        for packet in packets:
            if caller is self._link:
                self._receive(packet)
            elif caller.open:
                self._greet(caller, packet)
        if not data:
            self._hang_up(caller)
        elif caller is self._link:
            self._run.outbox.owe(len(data))

    def _welcome(self) -> Welcome:
        return Welcome(VERSION, self._run.id, self._run.outbox.window.received, os.getpid())

    def _greet(self, caller: _LinkSocket, packet: Packet) -> None:
        hello = packet.frame
        if self._leaving:
            self._hang_up(caller)
            return
        if not isinstance(hello, Hello) or hello.version != VERSION:
            self._turn_away(caller)
            return
        replaced, self._link = self._link, caller
        if replaced:
            self._hang_up(replaced)
        self._revive = hello.revive and not self._machine.is_remote
        self._revival.cancel()
        self._loop.cancel(self._leave)
        if hello.run == self._run.id:
            self._run.outbox.acknowledge(hello.received)
        elif self._run.used:
            self._begin_new_run()
        self._daemons_env = hello.env
        self._run.outbox.attach(caller.sink)
        known = None if self._machine.is_remote else self._run.environments.known()
        if hello.installation and not self._machine.installation.is_same(
            theirs := Installation(*hello.installation)
        ):
            with suppress(OSError):
                self._machine.use(theirs)  # its own may be gone
        is_outdated = not self._installation.is_same(self._machine.installation)
        welcome = self._welcome()._replace(environments=known, is_outdated=is_outdated)
        caller.sink.write(MAGIC + pack(welcome, welcome.received) + self._run.outbox.window.resend())

    def _begin_new_run(self) -> None:
        self._run.outbox.attach(None)
        self._run.end()
        self._earlier_runs = [run for run in (*self._earlier_runs, self._run) if not run.idle]
        self._run = HostRun(self._machine, self._helpers, self._consider_leaving)

    def _receive(self, packet: Packet) -> None:
        acknowledged, number, frame = packet
        self._run.outbox.acknowledge(acknowledged)
        if number:
            if self._run.outbox.window.accept(number):
                try:
                    self._run.handle(frame)
                except Exception:  # the frames behind this one are already read, and must not be lost
                    sys.excepthook(*sys.exc_info())
        elif isinstance(frame, Goodbye):
            self._revive = False
        elif isinstance(frame, Shutdown):
            self._leave()

    def _turn_away(self, caller: _LinkSocket) -> None:
        if caller is not self._link:  # it may be another version, so it learns ours
            fields = self._welcome()[:_FIELDS_OF_EVERY_VERSION]
            caller.sink.write(MAGIC + msgpack.packb((0, 0, Welcome.__name__, fields)))
        self._hang_up(caller)

    def _hang_up(self, caller: _LinkSocket) -> None:
        caller.open = False
        self._loop.on_readable(caller.fd, None)
        caller.sink.close()
        if caller is self._link:
            self._link = None
            self._run.outbox.attach(None)
            self._run.close_commands()
            if self._revive and not self._leaving:
                self._revival.begin(self._daemons_env)
            self._consider_leaving()
