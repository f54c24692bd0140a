"""The person's client of a swarm of scripted agents, with control over its time and its faults."""

import itertools
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from types import EllipsisType
from typing import Any, TypeVar
from unittest import SkipTest

from acpmux_actors.actors.messages import Message
from acpmux_actors.client import Client, Record, results
from acpmux_actors.client.record import camel
from acpmux_actors.core.vocabulary import Json
from acpmux_actors.harness.agent.scripts import Script, ScriptTable, Traits
from acpmux_actors.harness.agent.turn import in_seconds
from acpmux_actors.harness.backend import Backend
from acpmux_actors.harness.observed import ObservedSession
from acpmux_actors.harness.paced_client import PacedClient, Pacing
from acpmux_actors.harness.raw import RawConnection
from acpmux_actors.harness.transcript import transcript
from acpmux_actors.harness.virtual.clock import PATIENCE_MS, START, Stuck
from acpmux_actors.harness.virtual.hooks import Death, InjectedBug, Point
from acpmux_actors.harness.virtual.repository import Repository
from acpmux_actors.harness.virtual.world import World

T = TypeVar("T")

_DAEMON_TIMERS = ("stallMs", "idleAgentMs", "agentStartTimeoutMs")


class Swarm(PacedClient):
    """Each verb, view and fault first lets all happen that takes no time, except under `racing`."""

    def __init__(self, seed: int = 0, backend: Backend | None = None) -> None:
        self.seed = seed
        self.backend: Backend = backend or World(seed)
        super().__init__(Pacing(self.backend))
        self._script_table = ScriptTable()
        self._script_table.seed = seed
        self._config: Json = {}
        self._others: list[Client | RawConnection] = []
        self.configure(default_harness="scripted", notify_command=["notify"])

    def __exit__(self, *exception: object) -> None:
        for connection in (self, *self._others):
            connection.close()
        self.backend.close()

    @property
    def world(self) -> World:
        """The virtual world, with its hooks. On real processes this skips the test."""
        if not isinstance(self.backend, World):
            raise SkipTest("It needs the virtual clock, disk or network.")
        return self.backend

    @property
    def repository(self) -> Repository:
        """The virtual one, in which every session works."""
        return self._settled_world().repository

    # Setting the scene

    def script(self, scripts: Mapping[str, Script]) -> None:
        """By full name or shell pattern. It applies from each agent's next turn."""
        self._script_table.scripts.update(scripts)
        self.configure()

    def traits(self, pattern: str, /, **traits: Any) -> None:
        """See `Traits`. An agent that is running keeps what it has told the daemon about itself."""
        Traits.of(traits)
        self._pacing.settle()
        self._script_table.traits[pattern] = self._script_table.traits.get(pattern, {}) | traits
        self.configure()

    def configure(self, **settings: Any) -> None:
        """Keys of config.json, spelled as there or as `loop_guard`. The next `new` or `send` reads them."""
        given = {camel(key): value for key, value in settings.items()}
        if any(given.get(key) for key in (*_DAEMON_TIMERS, "hosts")):
            _ = self.world
        self.backend.configure(self._config | given, self._script_table)
        self._config |= given

    def add_host(self, name: str, dirs: Mapping[str, str] | None = None) -> None:
        """Another machine, for `host=name`."""
        entry = {"argv": ["ssh", name, "acpmux", "host"], "dirs": dict(dirs or {})}
        self.configure(hosts=self._config.get("hosts", {}) | {name: entry})

    def set_turn_cap(
        self, session: str, turn_cap_ms: int | EllipsisType | None = ...
    ) -> results.settings.TurnCap:
        if isinstance(turn_cap_ms, int) and turn_cap_ms:
            _ = self.world  # a real daemon's clock does not speed up
        return super().set_turn_cap(session, turn_cap_ms)

    def client(self, agent: str | None = None) -> Client:
        """Another connection with the same verbs: the person's, or that of a command that `agent` runs."""
        self._pacing.settle()
        self._others.append(client := PacedClient(self._pacing, agent))
        return client

    def raw(self, agent: str | None = None) -> RawConnection:
        """Likewise, at the level of JSON-RPC lines."""
        self._pacing.settle()
        connection = RawConnection(self._pacing, agent)
        self._others.append(connection)
        return connection

    # Time

    @property
    def now(self) -> int:
        """Unix ms."""
        return self.world.clock.wall

    @property
    def minutes(self) -> float:
        """Since the start, not counting jumps of the clock."""
        return (self.world.clock.now - START) / 60_000

    def advance(self, seconds: float = 0, *, minutes: float = 0, hours: float = 0, ms: int = 0) -> None:
        self._pacing.settle()
        self.backend.advance(ms + round(1000 * in_seconds(seconds, minutes, hours)))

    def until(self, condition: Callable[[], T]) -> T:
        """Advances to the first moment at which `condition()` is true, and returns that value."""
        left = PATIENCE_MS
        while not (value := condition()):
            if left <= 0:
                raise Stuck("A week has passed, and the condition is still false.")
            left -= self.backend.tick(left)
        return value

    @contextmanager
    def racing(self) -> Iterator[None]:
        """In this block nothing settles first, so the seed decides how far the agents have got."""
        self._pacing.is_racing = True
        try:
            yield
        finally:
            self._pacing.is_racing = False

    # Faults

    def crash_daemon(self, *, restart: bool = True) -> None:
        """`kill -9`. Without `restart`, there is no daemon until the next verb starts one."""
        self._pacing.settle()
        (self.backend if restart else self.world).crash_daemon(restart)

    def crash_daemon_at(self, point: Point, skip: int = 0) -> None:
        """When it reaches this point, after passing it `skip` times."""
        hooks, passes = self._settled_world().hooks.points, itertools.count()

        def hook(reached: Point) -> None:
            if reached == point and next(passes) == skip:
                hooks.remove(hook)
                raise Death(point)

        hooks.append(hook)

    def crash_host(self, name: str | None = None) -> None:
        """This machine's, or another's. Its agents go with it."""
        self._pacing.settle()
        if name:
            self.world.crash_host(name)
        else:
            self.backend.crash_host()

    def kill_agent(self, name: str) -> None:
        self._pacing.settle()
        self.backend.kill_agent(name)

    def jump_clock(self, seconds: float = 0, *, minutes: float = 0, hours: float = 0) -> None:
        """The wall clock moves and nothing else happens, as when a laptop sleeps. It may move back, too."""
        world, ms = self._settled_world(), round(1000 * in_seconds(seconds, minutes, hours))
        world.note("fault", f"the clock jumps by {ms} ms")
        world.clock.jumped_ms += ms

    def lose_power(self) -> None:
        """The daemon and this machine's host die, and every commit since the last fsync is lost."""
        self._settled_world().lose_power()

    @contextmanager
    def full_disk(self) -> Iterator[None]:
        world = self._settled_world()
        world.note("fault", "the disk is full")
        world.disk.is_full = True
        try:
            yield
            self._pacing.settle()
        finally:
            world.note("fault", "the disk has room")
            world.disk.is_full = False

    def fail_commits(self, count: int = 1) -> None:
        self._settled_world().disk.failing_commits = count

    def drop_link(self, host: str) -> None:
        self._settled_world().drop_link(host)

    def restore_link(self, host: str) -> None:
        """The daemon finds out at its next attempt, within 30 seconds."""
        self._settled_world().restore_link(host)

    @contextmanager
    def broken_actor(self, session: str, on: type = object) -> Iterator[None]:
        """In this block, the session's actor raises on every message, or those of one class."""
        address, hooks = self.info(session).session_id, self.world.hooks.messages

        def hook(recipient: str, message: Message) -> None:
            if recipient == address and isinstance(message, on):
                raise InjectedBug(f"{type(message).__name__} to {session}")

        hooks.append(hook)
        try:
            yield
            self._pacing.settle()
        finally:
            hooks.remove(hook)

    def _settled_world(self) -> World:
        world = self.world
        self._pacing.settle()
        return world

    # Looking

    def __getitem__(self, name: str) -> ObservedSession:
        return ObservedSession(name, self, lambda: self.journal)

    @property
    def journal(self) -> list[Json]:
        """What every agent saw, and what the test did, in order."""
        self._pacing.settle()
        return self.backend.journal

    @property
    def notified(self) -> list[Record]:
        """The events that `notifyCommand` has got."""
        self._pacing.settle()
        return self.backend.notified

    def transcript(self, last: int | None = None) -> str:
        return transcript(self.backend.journal, last)

    def check(self) -> None:
        """Fails if a script has raised, or the daemon has hit a bug. The fixture calls it after each test."""
        for entry in self.journal:
            if entry["event"] in ("script_failed", "daemon_failed"):
                who = f"The script of {entry['name']}" if entry["name"] else "The daemon"
                raise AssertionError(f"{who} failed:\n{entry['text']}")
