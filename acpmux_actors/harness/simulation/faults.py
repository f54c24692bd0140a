"""What goes wrong. Each fault is counted when it strikes, which may be a while after it is set."""

from collections.abc import Callable
from typing import get_args

from acpmux_actors.actors.messages import Message
from acpmux_actors.core.state import LOCAL
from acpmux_actors.harness.simulation import choices
from acpmux_actors.harness.simulation.agents import RandomAgents
from acpmux_actors.harness.simulation.ledger import Ledger
from acpmux_actors.harness.simulation.person import REMOTE
from acpmux_actors.harness.simulation.project import SimulatedProject
from acpmux_actors.harness.virtual.hooks import Death, InjectedBug, Point

POINTS: tuple[Point, ...] = get_args(Point)


class Faults:
    def __init__(self, ledger: Ledger, agents: RandomAgents, project: SimulatedProject | None) -> None:
        self._project = project
        self._agents, self._happened = agents, ledger.happened
        self._world, self._random = ledger.world, ledger.world.random
        self._is_over = False
        self._menu = choices.RandomSubset(self._random, _FAULTS | (_LANDING_FAULTS if project else {}), 0.5)

    def strike(self) -> None:
        self._world.revival_ms = self._random.choice((0, 0, 50, 3_000, 15_000))
        self._random.choice(self._menu)(self)

    def stop(self) -> None:
        """Those that last a while end by themselves."""
        self._world.hooks.points.clear()
        self._is_over = True
        self._world.disk.failing_commits = 0
        if self._project:
            self._project.calm()

    def _at_point(self, point: Point, action: Callable[[], object], only_unsynced: bool = False) -> None:
        hooks, skip = self._world.hooks.points, 0 if only_unsynced else self._random.randint(0, 5)

        def hook(reached: Point) -> None:
            nonlocal skip
            is_due = reached == point and (self._world.disk.unsynced or not only_unsynced)
            if is_due and (skip := skip - 1) < 0 and hook in hooks:
                hooks.remove(hook)
                action()

        hooks.append(hook)

    def _for_a_while(self, undo: Callable[[], object], most_ms: int) -> None:
        self._world.clock.after(min(choices.duration_ms(self._random), most_ms), undo)

    # The daemon

    def daemon_dies(self) -> None:
        def die() -> None:
            self._happened[f"daemon dies {point}"] += 1
            raise Death(point)

        point = self._random.choice(POINTS)
        self._at_point(point, die)

    def power_fails(self) -> None:
        def fail() -> None:
            unsynced = self._world.disk.unsynced
            surviving = self._random.choice((0, self._random.randint(0, unsynced)))
            self._happened["power loss"] += 1
            self._happened["power loss drops commits"] += surviving < unsynced
            self._world.lose_power(surviving=surviving)

        # It does most harm once something has arrived that was sent after an unsynced commit.
        moments: list[tuple[Point, bool, int]] = [
            ("after commit", False, 0),
            ("after commit", True, 0),
            ("after send", True, self._world.clock.latency_ms + 1),
        ]
        (point, only_unsynced, ms), *_ = self._random.choices(moments, (1, 1, 2))
        self._at_point(point, lambda: self._world.clock.after(ms, fail), only_unsynced)

    def commits_fail(self) -> None:
        def fail() -> None:
            self._happened["failed commit"] += 1
            self._world.disk.failing_commits = count
            self._world.note("fault", f"{count} commits fail")

        count = self._random.randint(1, 4)
        self._at_point("before commit", fail)

    def disk_fills(self) -> None:
        def fill(is_full: bool) -> None:
            self._world.note("fault", "the disk is full" if is_full else "the disk has room")
            self._world.disk.is_full = is_full

        fill(True)
        self._happened["full disk"] += 1
        self._for_a_while(lambda: fill(False), 12_000)

    def actor_raises(self) -> None:
        """Perhaps again when its input is retried alone."""
        hooks = self._world.hooks.messages
        skip, times = self._random.randint(0, 20), self._random.randint(1, 2)
        victim: tuple[str, type] | None = None

        def hook(address: str, message: Message) -> None:
            nonlocal skip, times, victim
            skip -= 1
            if skip >= 0 or self._is_over:
                return
            victim = victim or (address, type(message))
            if victim == (address, type(message)):
                times -= 1
                if not times:
                    hooks.remove(hook)
                self._happened["actor raises"] += 1
                raise InjectedBug(f"{type(message).__name__} to {address}")

        hooks.append(hook)

    # Hosts and agents

    def host_dies(self) -> None:
        host = self._random.choice((LOCAL, REMOTE))
        if host in self._world.hosts:
            self._happened["remote host dies" if host else "host dies"] += 1
            self._world.crash_host(host)

    def link_drops(self) -> None:
        if REMOTE in self._world.hosts:
            self._happened["link drops"] += 1
            self._world.drop_link(REMOTE)
            self._for_a_while(lambda: self._world.restore_link(REMOTE), 120_000)

    def agent_is_killed(self) -> None:
        if processes := self._world.processes():
            self._happened["agent killed"] += 1
            self._world.kill_agent(self._random.choice(processes).agent.name)

    def starts_fail(self) -> None:
        def set_start(start: str) -> None:
            self._world.note("fault", f"an agent that starts now {start}")
            self._agents.start = start

        set_start(self._random.choice(("exits", "hangs", "needs_login")))
        self._for_a_while(lambda: set_start("works"), 120_000)

    def check_is_down(self) -> None:
        def set_outage(outage: str | None) -> None:
            assert self._project
            self._world.note("fault", f"a check that starts now {outage or 'works'}")
            self._project.outage = outage

        set_outage(self._random.choice(("lacks its database", "lacks its database", "cannot start", "hangs")))
        self._world.clock.after(self._random.choice((5_000, 30_000, 200_000)), lambda: set_outage(None))


_LANDING_FAULTS: dict[Callable[[Faults], None], int] = {
    Faults.check_is_down: 6,
    Faults.host_dies: 4,
    Faults.link_drops: 2,
}
_FAULTS: dict[Callable[[Faults], None], int] = {
    Faults.daemon_dies: 8,
    Faults.power_fails: 4,
    Faults.commits_fail: 2,
    Faults.disk_fills: 1,
    Faults.actor_raises: 3,
    Faults.host_dies: 2,
    Faults.link_drops: 4,
    Faults.agent_is_killed: 2,
    Faults.starts_fail: 2,
}
