"""Single-shot wakeups. Owners store their own deadlines, so the timer itself stores nothing."""

import heapq
from typing import ClassVar

from acpmux_actors.actors.batch import Alarm
from acpmux_actors.actors.messages import TIMER, Arm, ClockJumped, Tick, Wakeup
from acpmux_actors.actors.runtime import Actor, Runtime


class TimerActor(Actor, kind=TIMER):
    def __init__(self, runtime: Runtime, address: str) -> None:
        super().__init__(runtime, address)
        live = runtime.store.live()
        self.pending = {state.id: min(state.deadlines.values()) for state in live if state.deadlines}
        self._alarm: int | None = None
        self._rebuild()

    def arm(self, message: Arm) -> None:
        if message.at is None:
            self.pending.pop(message.owner, None)
            return
        self.pending[message.owner] = message.at
        heapq.heappush(self._heap, (message.at, message.owner))
        if len(self._heap) > 2 * len(self.pending) + 64:
            self._rebuild()
        self._ring_by(message.at)

    def tick(self, message: Tick) -> None:
        """Wakes one owner, so that one that fails takes no other's wakeup with it."""
        self._alarm = None
        for owner in message.skip:
            if self.pending.get(owner, 0) <= self.runtime.now:
                self.pending.pop(owner, None)
        if (due := self._earliest()) and due[0] <= self.runtime.now:
            del self.pending[due[1]]
            self.runtime.tell(due[1], Wakeup())
        if following := self._earliest():
            self._ring_by(following[0])

    def clock_jumped(self, message: ClockJumped) -> None:
        """Sessions move their stored deadlines. Any other owner is woken, and so arms the timer again."""
        sessions = [state.id for state in self.runtime.store.live()]
        for session_id in sessions:
            if session_id not in message.skip:
                self.runtime.tell(session_id, message)
        for owner in sorted(self.pending.keys() - sessions):
            self.runtime.tell(owner, Wakeup())

    def _earliest(self) -> tuple[int, str] | None:
        while self._heap and self.pending.get(self._heap[0][1]) != self._heap[0][0]:
            heapq.heappop(self._heap)
        return self._heap[0] if self._heap else None

    def _rebuild(self) -> None:
        self._heap = sorted((at, owner) for owner, at in self.pending.items())

    def _ring_by(self, at: int) -> None:
        if self._alarm is None or at < self._alarm:
            self._alarm = at
            self.runtime.batch.outputs.append(Alarm(at))

    handlers: ClassVar = {Arm: arm, Tick: tick, ClockJumped: clock_jumped}
