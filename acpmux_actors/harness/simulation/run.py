"""One seed: a storm of acts and faults, and then a calm in which all work must finish."""

import time
import traceback
from collections import Counter
from typing import NamedTuple

from acpmux_actors.core.vocabulary import Json
from acpmux_actors.harness.simulation import choices, coverage
from acpmux_actors.harness.simulation.agents import RandomAgents
from acpmux_actors.harness.simulation.checks import Violation
from acpmux_actors.harness.simulation.facts import SessionFacts
from acpmux_actors.harness.simulation.faults import Faults
from acpmux_actors.harness.simulation.ledger import Ledger
from acpmux_actors.harness.simulation.person import REMOTE, Person
from acpmux_actors.harness.simulation.project import TIMEOUT_MS, SimulatedProject
from acpmux_actors.harness.simulation.work.agents import Workers
from acpmux_actors.harness.simulation.work.ledger import WorkLedger
from acpmux_actors.harness.simulation.work.owner import Owner
from acpmux_actors.harness.transcript import transcript
from acpmux_actors.harness.virtual.world import World
from acpmux_actors.protocol.frames import PYTHON

THEMES = ("mail", "mail", "mail", "tasks", "landing", "landing", "landing", "landing")
ACTS = 24  # of the person's, and faults
ENERGY = 40  # moves of the agents
TIDYING_ROUNDS = 20
MOST_ACTIONS = 50_000  # of the clock; a seed takes a few thousand


class SeedResult(NamedTuple):
    seed: int
    violation: Violation | None
    happened: Counter[str]
    transcript: str | None
    cpu_seconds: float


def simulate(seed: int, with_transcript: bool = False) -> SeedResult:
    """A seed that fails always comes with its transcript."""
    began, world = time.process_time(), World(seed)
    if seed % 3 == 2:  # or no tree here would be large enough for a broadcast
        world.slice_sessions = 1
    ledger = Ledger(world)
    try:
        _Run(ledger).play()
    except Exception:  # it got past the daemon's own handlers, and would have ended a real one
        world.note("daemon_failed", traceback.format_exc())
    violation, happened = ledger.violation, coverage.count(ledger)
    text = transcript(world.journal) if violation or with_transcript else None
    world.close()
    return SeedResult(seed, violation, happened, text, time.process_time() - began)


class _Run:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger, self._world, self._random = ledger, ledger.world, ledger.world.random
        theme = self._random.choice(THEMES)
        project = SimulatedProject(self._world, ledger.happened) if theme == "landing" else None
        work_ledger = None if theme == "mail" else WorkLedger(ledger)
        self._workers = Workers(ledger, work_ledger) if work_ledger else None
        self._agents = RandomAgents(ledger, ENERGY, self._workers)
        self._world.job_ms = self._random.choice((0, 50, 2_000))
        self._world.configure(self._settings(), self._agents)
        self._world.clock.latency_ms = self._random.choice((0, 0, 0, 2, 20))
        self._world.start_daemon()
        self._person = Person(ledger, lands=bool(project))
        self._owner = Owner(ledger, work_ledger, self._person) if work_ledger else None
        self._faults = Faults(ledger, self._agents, project)
        self._fault_chance = self._random.choice((0, 0.15, 0.3, 0.5))
        self._meddling = self._random.choice((0, 0.2, 0.5))
        ledger.listeners.append(self._meddle)
        self._actions, self._is_calm = 0, False

    def _settings(self) -> Json:
        choose = self._random.choice
        return {
            "defaultHarness": "scripted",
            "hosts": {REMOTE: {"argv": ["ssh", REMOTE, "acpmux", "host"]}},
            "harnesses": {"other": {"argv": [PYTHON]}},
            "checkTimeoutMs": TIMEOUT_MS,
            "autoResumeDelaysMs": choose(([10_000, 60_000, 300_000], [1_000, 5_000], [1_000])),
            "agentStartTimeoutMs": choose((20_000, 90_000)),
            "idleAgentMs": choose((5_000, 600_000, 600_000)),
            "maxIdleAgents": choose((1, 10, 10)),
            "loopGuard": choose((0, 4, 200, 200)),
            "stallMs": choose((0, 50_000, 1_200_000)),
        }

    def play(self) -> None:
        self._storm()
        self._faults.stop()
        self._agents.energy, self._is_calm = 0, True
        if self._workers:
            self._workers.energy = 0
        for _ in range(TIDYING_ROUNDS):
            self._run_out()
            self._ledger.check("quiet")
            if self._owner and not self._ledger.violation:
                self._owner.survey()
                self._run_out()
            self._ledger.check("unanswered", [each.method for each in self._person.connection.open.values()])
            if self._ledger.violation or not (self._person.tidy() or (self._owner and self._owner.tidy())):
                break
        self._ledger.check("finished")

    def _storm(self) -> None:
        """Each act comes after a while or in the thick of things, whichever is sooner."""
        random, clock, journal = self._random, self._world.clock, self._world.journal
        self._person.found()
        clock.run_until(lambda: self._ledger.turns or self._ledger.violation, 30_000)
        stride = 55 if self._owner else 40  # a task leaves many entries
        for _ in range(ACTS):
            until = clock.now + choices.duration_ms(random)
            entries = len(journal) + random.randint(1, stride)
            while len(journal) < entries and self._step(until):
                pass
            if self._ledger.violation:
                return
            if len(journal) < entries:
                clock.advance(until - clock.now)
            self._act()

    def _act(self) -> None:
        if self._is_calm:
            return
        if self._random.random() < self._fault_chance:
            self._faults.strike()
        elif self._owner and self._random.random() < 0.65:
            self._owner.act()
        else:
            self._person.act()

    def _meddle(self, _: SessionFacts, kind: str, msg: Json) -> None:
        """A branch is about to move, which an act at a random time would seldom meet."""
        if kind == "check_finished" and self._random.random() < self._meddling:
            ms = self._random.randint(0, 2 * self._world.job_ms)
            self._world.clock.after(ms, self._act)

    def _run_out(self) -> None:
        while (instant := self._world.clock.next_instant()) and self._step(instant):
            pass

    def _step(self, limit: int) -> bool:
        self._actions += 1
        if self._actions > MOST_ACTIONS and not self._ledger.violation:
            self._ledger.violation = Violation("the swarm comes to rest", "Things keep happening.")
        return not self._ledger.violation and self._world.clock.step(limit)
