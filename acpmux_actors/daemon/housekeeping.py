"""Long work on the store, as one short slice after another among the inputs."""

from collections.abc import Callable

from acpmux_actors.actors.runtime import Runtime
from acpmux_actors.daemon.inputs import Input
from acpmux_actors.store.store import Store


class Housekeeping(Input):
    """`do_slice` returns whether there may be more to do."""

    can_wait = False  # it is what makes room

    def __init__(
        self, runtime: Runtime, submit: Callable[[Input], None], do_slice: Callable[[Store], bool]
    ) -> None:
        self._runtime, self._submit, self._do_slice = runtime, submit, do_slice
        self._is_under_way = self._is_wanted = False

    def begin(self) -> None:
        self._is_wanted = True
        if not self._is_under_way:
            self._is_under_way = True
            self._submit(self)

    def apply(self) -> None:
        self._is_wanted = self._do_slice(self._runtime.store)
        self._runtime.batch.afterwards.append(self._go_on)

    def _go_on(self) -> None:
        self._is_under_way = False
        if self._is_wanted:
            self.begin()
        elif self._runtime.store.has_shrunk:
            self._runtime.store.shrink()
