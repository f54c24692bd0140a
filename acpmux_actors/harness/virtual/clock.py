"""Virtual time. Of all that is due at one instant, the seed decides what happens next."""

import heapq
import itertools
from collections.abc import Callable
from random import Random

Action = Callable[[], object]

START = 1_800_000_000_000  # Unix ms
ACTIONS_PER_INSTANT = 2_000_000
PATIENCE_MS = 7 * 24 * 3_600_000


class Stuck(AssertionError):
    """What a test waits for will never happen."""


class Clock:
    def __init__(self, random: Random) -> None:
        self.now = START  # stands still while the machine sleeps, as timers do
        self.jumped_ms = 0  # how far sleep, or setting it, has moved the wall clock
        self.random = random
        self.latency_ms = 0  # the most that a delivery takes
        self._due: list[Action] = []
        self._later: list[tuple[int, int, Action]] = []
        self._order = itertools.count()
        self._actions = 0  # at this instant

    @property
    def wall(self) -> int:
        return self.now + self.jumped_ms

    def after(self, ms: int, action: Action) -> None:
        if ms <= 0:
            self._due.append(action)
        else:
            heapq.heappush(self._later, (self.now + ms, next(self._order), action))

    def deliver(self, action: Action) -> None:
        self.after(self.latency_ms and self.random.randint(0, self.latency_ms), action)

    def next_instant(self) -> int | None:
        return self.now if self._due else self._later[0][0] if self._later else None

    def step(self, limit: int) -> bool:
        """Does one thing, unless nothing is due by the time `limit`."""
        due, later = self._due, self._later
        if not due:
            if not later or later[0][0] > limit:
                return False
            self._move_to(later[0][0])
            while later and later[0][0] == self.now:
                due.append(heapq.heappop(later)[2])
        self._actions += 1
        if self._actions > ACTIONS_PER_INSTANT:
            self._actions = 0
            raise Stuck("Things keep happening while no time passes. Do scripts answer each other for ever?")
        chosen = int(self.random.random() * len(due))
        due[chosen], due[-1] = due[-1], due[chosen]
        due.pop()()
        return True

    def advance(self, ms: int) -> None:
        limit = self.now + ms
        while self.step(limit):
            pass
        self._move_to(limit)

    def run_until(self, ready: Callable[[], object], ms: int | None = None) -> None:
        """With no time limit, it raises Stuck rather than wait for ever."""
        limit = self.now + (PATIENCE_MS if ms is None else ms)
        while not ready():
            if not self.step(limit):
                if ms is None:
                    why = "A week has passed" if self._later else "Nothing is left to happen"
                    raise Stuck(f"{why}, and the test is still waiting.")
                self._move_to(limit)
                return

    def _move_to(self, at: int) -> None:
        if at > self.now:
            self.now, self._actions = at, 0
