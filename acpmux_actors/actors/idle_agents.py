"""Keeps the number of idle agent processes under `maxIdleAgents`, by parking the longest idle."""

from typing import ClassVar

from acpmux_actors.actors.messages import IDLE_AGENTS, Idle, Park
from acpmux_actors.actors.runtime import Actor, Runtime


class IdleAgents(Actor, kind=IDLE_AGENTS):
    def __init__(self, runtime: Runtime, address: str) -> None:
        super().__init__(runtime, address)
        idle = [state for state in runtime.store.live() if state.process and state.process.idle]
        idle.sort(key=lambda state: state.deadlines.get("idle", 0))
        self._idle = dict.fromkeys(state.id for state in idle)

    def note(self, message: Idle) -> None:
        self._idle.pop(message.id, None)
        if message.is_idle:
            self._idle[message.id] = None
        while len(self._idle) > self.runtime.settings.max_idle_agents:
            oldest = next(iter(self._idle))
            del self._idle[oldest]
            self.runtime.tell_last(oldest, Park())

    handlers: ClassVar = {Idle: note}
