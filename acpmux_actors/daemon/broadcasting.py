"""The input that delivers a tree's broadcasts, a slice at a time."""

from collections.abc import Callable
from functools import partial

from acpmux_actors.actors import messages as m
from acpmux_actors.actors.broadcasts import Broadcast
from acpmux_actors.actors.runtime import Runtime
from acpmux_actors.core.errors import Refusal
from acpmux_actors.daemon.inputs import Input, Tell


class Broadcasting:
    def __init__(self, runtime: Runtime, submit: Callable[[Input], None]) -> None:
        self.runtime, self.submit = runtime, submit
        self.waiting: set[str] = set()  # the roots whose next slice has been submitted

    def go_on(self) -> None:
        for root_id in self.runtime.broadcasts.under_way:
            if root_id not in self.waiting:
                self.waiting.add(root_id)
                self.submit(Slice(self, root_id, self.runtime.slice_sessions))


class Slice(Input):
    """If it fails, it is tried with its first session alone. If that fails, the session is left out."""

    def __init__(self, owner: Broadcasting, root_id: str, size: int, refusal: Refusal | None = None) -> None:
        self._owner, self._root_id, self._size, self._refusal = owner, root_id, size, refusal

    def apply(self) -> None:
        runtime = self._owner.runtime
        broadcast = runtime.broadcasts.under_way[self._root_id][0]
        if (ids := runtime.broadcasts.take_slice(broadcast, self._size)) is None:
            self._end(broadcast)
        elif self._refusal:
            self._leave_out(broadcast, ids, self._refusal)
        else:
            for session_id in ids:
                runtime.tell(session_id, broadcast.message, before_broadcasts=True)
        runtime.batch.afterwards.append(partial(self._owner.waiting.remove, self._root_id))

    def _end(self, broadcast: Broadcast) -> None:
        runtime = self._owner.runtime
        runtime.broadcasts.end(broadcast)
        runtime.batch.durable = True
        runtime.tell(m.TREE + broadcast.root_id, m.Changed())  # it has been giving out no slots
        for asker in broadcast.askers:
            runtime.answer(asker, None)

    def _leave_out(self, broadcast: Broadcast, ids: list[str], refusal: Refusal) -> None:
        runtime = self._owner.runtime
        waiting = (each for later in runtime.broadcasts.under_way[self._root_id] for each in later.askers)
        for asker in broadcast.origin, *waiting:
            runtime.answer(asker, refusal)
        for session_id in ids:
            fault = Tell(runtime, session_id, m.Fault(refusal.message))
            runtime.batch.afterwards.append(partial(self._owner.submit, fault))

    def instead(self, refusal: Refusal, session_id: str | None) -> list[Input] | None:
        if self._refusal:
            return None
        return [Slice(self._owner, self._root_id, 1, refusal if self._size == 1 else None)]
