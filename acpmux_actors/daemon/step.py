"""The step: apply the inputs that are ready, commit what they wrote, and only then let outputs leave."""

import logging
from collections import deque
from collections.abc import Callable, Hashable
from typing import Protocol

from acpmux_actors.actors.batch import Batch
from acpmux_actors.actors.runtime import Runtime
from acpmux_actors.core.errors import Refusal
from acpmux_actors.daemon.clock import DaemonClock
from acpmux_actors.daemon.inputs import AlarmInput, ClockJump, Input
from acpmux_actors.daemon.ports import Ports
from acpmux_actors.store.database import is_damage, is_disk_fault

BATCH_INPUTS = 512
RETRY_MS = 1_000
LONGEST_RETRY_MS = 60_000
DAMAGED = (
    "The store is damaged, and acpmux could not repair it. Its daemon.log says why. "
    "Run `acpmux daemon stop`, then restore a backup or move the store away."
)

log = logging.getLogger("acpmux")


class Stages(Protocol):
    seal: Callable[[Batch], None]  # adds the last writes before the commit
    inputs_after_reload: Callable[[], list[Input]]  # what actors must hear again, since it was never stored

    def publish(self, batch: Batch) -> None: ...


class Stepper:
    def __init__(self, runtime: Runtime, ports: Ports, stages: Stages) -> None:
        self._runtime, self._ports, self._stages = runtime, ports, stages
        self._ready: deque[Input] = deque()
        self._held: list[Input] = []  # in order, until the disk has room
        self._later: dict[Hashable, Input] = {}  # met a bug; they hold up nothing
        self._disk_error = ""  # the last that was logged
        self._later_at = 0
        self._later_delay = RETRY_MS
        self._alarm: int | None = None
        self._clock = DaemonClock(ports)
        self._jump = 0  # of the wall clock, until following it has been committed

    def submit(self, item: Input) -> None:
        self._ready.append(item)
        self._ports.wake()

    @property
    def is_disk_full(self) -> bool:
        return bool(self._held)

    def set_alarm(self, at: int) -> None:
        if self._alarm is None or at < self._alarm:
            self._alarm = at
            self._ports.alarm(at - self._now())

    def ring(self) -> None:
        self._alarm = None
        self._ready.extendleft(reversed(self._held))
        self._held = []
        if not self._later:
            self._later_delay = RETRY_MS
        elif not 0 < self._later_at - self._now() <= self._later_delay:
            self._ready.extend(self._later.values())
            self._later, self._later_delay = {}, min(2 * self._later_delay, LONGEST_RETRY_MS)
        else:
            self.set_alarm(self._later_at)
        self.submit(AlarmInput(self._runtime))

    def step(self) -> None:
        """Inputs that a step itself submits wait for the next, so that clients are served in between."""
        ready, self._ready = self._ready, deque()
        if not self._jump and (jump := self._clock.jump()):
            self._jump = jump
            ready.appendleft(ClockJump(self._runtime, jump, self._has_followed))
        alone, must_reload = 0, False
        while ready:
            taken: list[Input] = []
            try:
                batch = self._commit(ready, taken, limit=1 if alone else BATCH_INPUTS)
            except Exception as error:
                self._runtime.abort()
                if len(taken) > 1:
                    ready.extendleft(reversed(taken))
                    alone, must_reload = len(taken), True
                    continue
                ready.extendleft(reversed(self._failed(taken[0], error)))
                must_reload = True
            else:
                self._stages.publish(batch)
            alone = max(0, alone - 1)
        if must_reload:
            self._ready.extend(self._stages.inputs_after_reload())
            self.set_alarm(self._now() + RETRY_MS)  # its Tick also loads the timer again
            self._ports.wake()

    def _now(self) -> int:
        return self._clock.read()[0]

    def _has_followed(self) -> None:
        self._clock.follow(self._jump)
        self._jump = 0
        self.ring()  # the alarm was set by the time before

    def _commit(self, ready: deque[Input], taken: list[Input], limit: int) -> Batch:
        runtime, batch = self._runtime, self._runtime.batch
        runtime.now, runtime.awake = self._clock.read()
        while ready and limit > 0:
            item = ready.popleft()
            if self._held and item.can_wait:
                self._hold(item)
                continue
            taken.append(item)
            limit -= item.weight
            runtime.first_session = None
            item.apply()
            runtime.drain()
        self._stages.seal(batch)
        return runtime.commit()

    def _hold(self, item: Input) -> None:
        if not item.is_repeated:
            self._held.append(item)

    def _failed(self, item: Input, error: Exception) -> list[Input]:
        if is_damage(error) and self._runtime.store.repair():
            return [item]
        is_disk = is_disk_fault(error)
        if is_disk:
            self._runtime.store.shrink()  # which also empties the log, so that the next try may fit
        if is_disk and str(error) != self._disk_error:
            self._disk_error = str(error)
            log.warning("The store cannot be written: %s", error)
        if not is_disk:
            log.error("An input could not be handled", exc_info=error)
            refusal = Refusal("store.damaged", DAMAGED) if is_damage(error) else Refusal.of_bug(error)
        elif item.can_wait:
            self._hold(item)
            return []
        else:
            refusal = Refusal(
                "store.full",
                f"acpmux cannot write to its store ({error}). Nothing that it had accepted is lost. "
                "Make room on the disk, or check that it can be written, then try again.",
            )
        if (replacements := item.instead(refusal, self._runtime.first_session)) is None:
            self._later_at = self._later_at if self._later else self._now() + self._later_delay
            self._later[item.key] = item
        return replacements or []
