"""The input that delivers one slice of each tree's oldest broadcast."""

from collections.abc import Callable
from functools import partial

from acpmux_actors.actors import messages as m
from acpmux_actors.actors.broadcasts import Broadcast
from acpmux_actors.actors.runtime import Runtime
from acpmux_actors.core.errors import Refusal
from acpmux_actors.daemon.housekeeping import Housekeeping
from acpmux_actors.daemon.inputs import Input, Tell


class Broadcasting(Housekeeping):
    can_wait = True

    def __init__(self, runtime: Runtime, submit: Callable[[Input], None]) -> None:
        super().__init__(runtime, submit, lambda _: self._deliver())
        self._faults: dict[str, m.Fault] = {}  # by address: who could not take its part of this slice

    def _deliver(self) -> bool:
        runtime = self._runtime
        for oldest, *_ in list(runtime.broadcasts.under_way.values()):
            if (ids := runtime.broadcasts.take_slice(oldest, runtime.slice_sessions)) is None:
                self._end(oldest)
            for session_id in ids or ():
                if fault := self._faults.get(session_id):
                    runtime.batch.afterwards.append(partial(self._submit, Tell(runtime, session_id, fault)))
                else:
                    runtime.tell_before_broadcasts(session_id, oldest.message)
        runtime.batch.afterwards.append(self._faults.clear)
        return bool(runtime.broadcasts.under_way)

    def _end(self, broadcast: Broadcast) -> None:
        runtime = self._runtime
        runtime.broadcasts.end(broadcast)
        runtime.batch.durable = True
        runtime.tell(m.TREE + broadcast.root_id, m.Changed())  # it has been giving out no slots
        for asker in broadcast.askers:
            runtime.answer(asker, None)

    def instead(self, refusal: Refusal, session_id: str | None) -> list[Input] | None:
        """One session's failure must not keep the message from the others."""
        if (failed := self._runtime.last_address) in self._faults:
            return None
        self._faults[failed] = m.Fault(refusal.message)
        return [self]
