"""One life of the daemon: the production engine, on virtual ports."""

import json
from collections.abc import Callable, Mapping
from typing import Any

from acpmux_actors.actors.messages import Message
from acpmux_actors.actors.runtime import Actor
from acpmux_actors.actors.secrets import Secrets
from acpmux_actors.client import Record
from acpmux_actors.core.settings import ProjectFile, Settings, Trusted
from acpmux_actors.core.state import LOCAL
from acpmux_actors.daemon.engine import Engine
from acpmux_actors.harness.virtual.disk import WatchedStore
from acpmux_actors.harness.virtual.hooks import Death
from acpmux_actors.harness.virtual.host import VirtualHost
from acpmux_actors.harness.virtual.pipe import Pipe
from acpmux_actors.harness.virtual.surroundings import HOME, Surroundings
from acpmux_actors.protocol import frames
from acpmux_actors.protocol.link import pack

REDIAL_MS = (250, 500, 1_000, 2_000, 4_000, 8_000, 16_000, 30_000)
SOCKET_BYTES = 1 << 18  # what a client's socket takes before writing to it must pause


class VirtualDaemon:
    """The virtual `Ports`."""

    socket_path = f"{HOME}/acpmux.sock"

    def __init__(
        self, world: Surroundings, reach: Callable[[str], VirtualHost | None], crash: Callable[..., None]
    ) -> None:
        self.is_alive = True
        self.is_listening = False
        self._world, self._reach, self._crash = world, reach, crash
        self._clock = world.clock
        self._will_step = self._is_finished = False
        self._alarms = 0
        self._dialing: dict[str, int] = {}  # the links that it keeps up, and their failures in a row
        self._links: dict[str, Pipe] = {}
        self._sockets: dict[Pipe, Pipe] = {}  # what it reads, and where it answers
        secrets = Secrets(dict(world.environ), world.new_token)
        store = WatchedStore(world.disk)
        store.on_commit = self._committed
        self.engine = Engine(store, self, secrets, world.random)
        self.engine.runtime.slice_sessions = world.slice_sessions
        self._watch_messages()
        self.engine.start()

    def die(self, cleanly: bool = False) -> None:
        self.is_alive = self.is_listening = False
        self.keep_awake(False)
        self.engine.close()
        for incoming, outgoing in self._sockets.items():
            incoming.abandon()
            (outgoing.close if cleanly else outgoing.cut)()

    def _run(self, action: Callable[..., object], *arguments: Any) -> None:
        if self.is_alive:
            try:
                action(*arguments)
            except Death as death:
                self._crash(where=str(death))

    def _committed(self) -> None:
        for hook in self._world.hooks.commits:
            hook(self.engine.runtime.batch)
        self._world.hooks.reach("after commit")

    def _watch_messages(self) -> None:
        runtime, hooks = self.engine.runtime, self._world.hooks.messages
        enlist = runtime.enlist

        def enlist_watched(actor: Actor) -> None:
            def on_receive(message: Message) -> object:
                result = type(actor).on_receive(actor, message)
                for hook in tuple(hooks):  # afterwards, so that a failure has changes to undo
                    hook(actor.address, message)
                return result

            actor.on_receive = on_receive  # type: ignore[method-assign]
            enlist(actor)

        runtime.enlist = enlist_watched  # type: ignore[method-assign]

    def write(self, pipe: Pipe, data: bytes) -> None:
        self._world.hooks.reach("before send")
        pipe.write(data)
        self._world.hooks.reach("after send")

    # Clients

    def accept(self, replies: Pipe, lineage: list[int]) -> Pipe:
        """Returns the other direction."""
        client = _Client(self, replies, lineage)
        requests = Pipe(self._clock, lambda data: self._run(client.read, data))
        replies.on_drained = lambda: self._run(client.drained)
        self._sockets[requests] = replies
        client.on_closed = lambda: self._close(requests)
        return requests

    def _close(self, incoming: Pipe) -> None:
        incoming.abandon()
        self._sockets.pop(incoming).close()

    # Hosts

    def dial(self, link: str) -> None:
        if link not in self._dialing:
            self._dialing[link] = 0
            self._clock.deliver(lambda: self._run(self._connect, link))

    def send(self, link: str, data: bytes) -> None:
        self.write(self._links[link], data)

    def _connect(self, link: str) -> None:
        links = self.engine.links
        if self._is_finished or (self._dialing[link] and not links.is_needed(link)):
            del self._dialing[link]
            return
        if not (host := self._reach(link)):
            self._redial(link, "the network is down")
            return
        is_welcomed = False

        def read(data: bytes) -> None:
            nonlocal is_welcomed
            if not data:
                self._close(incoming)
                self._redial(link, "" if is_welcomed else "it closed the link before it answered")
                return
            is_welcomed = links.receive(link, data)
            if is_welcomed and link == LOCAL and not self.is_listening:
                self._step()
                self.is_listening = not self._is_finished

        incoming = Pipe(self._clock, lambda data: self._run(read, data))
        self._links[link] = self._sockets[incoming] = host.accept(incoming)
        self.send(link, links.opened(link, revive=True))

    def _redial(self, link: str, why: str) -> None:
        self.engine.links.closed(
            link, why and f"The host {link or 'on this machine'} is not reachable: {why}."
        )
        failures = self._dialing[link] = self._dialing[link] + 1 if why else 0
        delay = REDIAL_MS[min(failures, len(REDIAL_MS)) - 1] if failures else 0
        self._clock.after(delay, lambda: self._run(self._connect, link))

    def finish(self, keep_agents: bool) -> None:
        if not self._is_finished:
            self._is_finished, self.is_listening = True, False
            for pipe in self._links.values():
                pipe.write(pack(frames.Goodbye() if keep_agents else frames.Shutdown()))
            self._clock.deliver(lambda: self._run(self._leave))

    def _leave(self) -> None:
        if any(pipe.backlog for pipe in self._links.values()):
            self._clock.deliver(lambda: self._run(self._leave))
        else:
            self.die(cleanly=True)

    # The rest of the ports

    def now(self) -> int:
        return self._clock.wall

    def awake(self) -> int:
        return self._clock.now

    def wake(self) -> None:
        def woken() -> None:
            self._will_step = False
            self._step()

        if not self._will_step:
            self._will_step = True
            self._clock.after(0, lambda: self._run(woken))

    def _step(self) -> None:
        if self._is_finished:
            return
        self.engine.step()
        for hook in self._world.hooks.steps:
            hook()

    def alarm(self, delay_ms: int) -> None:
        self._alarms = number = self._alarms + 1
        self._clock.after(delay_ms, lambda: self._run(self._ring, number))

    def _ring(self, number: int) -> None:
        if number == self._alarms:
            self.engine.ring()

    def notify(self, argv: list[str], event: bytes) -> None:
        self._world.notified.append(json.loads(event, object_pairs_hook=Record))

    def notify_problem(self, argv: list[str]) -> None:
        """It always works."""

    def keep_awake(self, is_wanted: bool) -> None:
        self._world.is_kept_awake = is_wanted

    def read_settings(self) -> Settings:
        return self._world.settings

    def read_trusted(self) -> Trusted:
        return dict(self._world.trusted)

    def write_trusted(self, trusted: Trusted) -> None:
        self._world.trusted = trusted

    def read_project(self, directory: str) -> ProjectFile | None:
        return self._world.project_file

    def environment_of(self, pid: int) -> dict[str, str]:
        return self._world.environ

    def is_in_repository(self, directory: str) -> bool:
        return f"{directory}/".startswith((f"{self._world.cwd}/", f"{self._world.home_path}/worktrees/"))

    def is_installed(self, program: str, env: Mapping[str, str]) -> bool:
        return program in self._world.programs


class _Client:
    """The daemon's end of a client's socket."""

    on_closed: Callable[[], None]

    def __init__(self, daemon: VirtualDaemon, replies: Pipe, lineage: list[int]) -> None:
        self._daemon, self._engine, self._replies = daemon, daemon.engine, replies
        self._is_paused = False
        self._connection = self._engine.connect(self, lineage)

    def read(self, data: bytes) -> None:
        if data:
            self._engine.receive(self._connection, data)
        else:
            self.abort()

    def write(self, data: bytes) -> None:
        self._daemon.write(self._replies, data)
        if self._replies.backlog > SOCKET_BYTES:
            self._is_paused = True
            self._connection.pause()

    def drained(self) -> None:
        if self._is_paused:
            self._is_paused = False
            self._engine.can_write(self._connection)

    def abort(self) -> None:
        self.on_closed()
        self._engine.disconnect(self._connection)
