"""One seed: a storm of acts and faults, and then a calm in which all work must finish."""

import time
import traceback
from collections import Counter
from typing import NamedTuple

from acpmux_actors.core.vocabulary import Json
from acpmux_actors.harness.simulation import choices, coverage
from acpmux_actors.harness.simulation.agents import RandomAgents
from acpmux_actors.harness.simulation.checks import Violation
from acpmux_actors.harness.simulation.faults import Faults
from acpmux_actors.harness.simulation.ledger import Ledger
from acpmux_actors.harness.simulation.person import REMOTE, Person
from acpmux_actors.harness.transcript import transcript
from acpmux_actors.harness.virtual.world import World

ACTS = 24  # of the person's, and faults
ENERGY = 40  # moves of the agents
TIDYING_ROUNDS = 20
MOST_ACTIONS = 200_000  # of the clock; a seed takes a few thousand


class Outcome(NamedTuple):
    seed: int
    violation: Violation | None
    happened: Counter[str]
    transcript: str | None
    cpu_seconds: float


def simulate(seed: int, with_transcript: bool = False) -> Outcome:
    """A seed that fails always comes with its transcript."""
    began, world = time.process_time(), World(seed)
    ledger = Ledger(world)
    try:
        _Run(ledger).play()
    except Exception:  # it got past the daemon's own handlers, and would have ended a real one
        world.note("daemon_failed", traceback.format_exc())
    violation, happened = ledger.violation, coverage.count(ledger)
    text = transcript(world.journal) if violation or with_transcript else None
    world.close()
    return Outcome(seed, violation, happened, text, time.process_time() - began)


class _Run:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger, self._world, self._random = ledger, ledger.world, ledger.world.random
        self._agents = RandomAgents(ledger, ENERGY)
        self._world.configure(self._settings(), self._agents)
        self._world.clock.latency_ms = self._random.choice((0, 0, 0, 2, 20))
        self._world.start_daemon()
        self._person = Person(ledger)
        self._faults = Faults(ledger, self._agents)
        self._actions = 0

    def _settings(self) -> Json:
        choose = self._random.choice
        return {
            "defaultHarness": "scripted",
            "hosts": {REMOTE: {"argv": ["ssh", REMOTE, "acpmux", "host"]}},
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
        self._agents.energy = 0
        for _ in range(TIDYING_ROUNDS):
            self._run_out()
            self._ledger.check("quiet")
            if self._ledger.violation or not self._person.tidy():
                break
        self._ledger.check("finished")

    def _storm(self) -> None:
        """Each act comes after a while or in the thick of things, whichever is sooner."""
        random, clock, journal = self._random, self._world.clock, self._world.journal
        fault_chance = random.choice((0, 0.15, 0.3, 0.5))
        self._person.found()
        clock.run_until(lambda: self._ledger.turns or self._ledger.violation, 30_000)
        for _ in range(ACTS):
            until, entries = clock.now + choices.duration_ms(random), len(journal) + random.randint(1, 40)
            while len(journal) < entries and self._step(until):
                pass
            if self._ledger.violation:
                return
            if len(journal) < entries:
                clock.advance(until - clock.now)
            (self._faults.strike if random.random() < fault_chance else self._person.act)()

    def _run_out(self) -> None:
        while (instant := self._world.clock.next_instant()) and self._step(instant):
            pass

    def _step(self, limit: int) -> bool:
        self._actions += 1
        if self._actions > MOST_ACTIONS and not self._ledger.violation:
            self._ledger.violation = Violation("the swarm comes to rest", "Things keep happening.")
        return not self._ledger.violation and self._world.clock.step(limit)
