"""Keeps one slice of erasing among the inputs, for as long as a removed session has rows left."""

from collections.abc import Callable, Iterable

from acpmux_actors.actors.runtime import Runtime
from acpmux_actors.daemon.inputs import Input
from acpmux_actors.store.erasing import erase_slice, next_to_erase


class Erasing(Input):
    can_wait = False  # it is what makes room

    def __init__(self, runtime: Runtime, submit: Callable[[Input], None]) -> None:
        self._runtime, self._submit = runtime, submit
        self._is_under_way = False

    def begin(self) -> None:
        if not self._is_under_way and next_to_erase(self._runtime.store):
            self._is_under_way = True
            self._submit(self)

    def give_up(self, arriving: Iterable[int]) -> None:
        self._runtime.store.arriving.difference_update(arriving)
        self.begin()

    def apply(self) -> None:
        erase_slice(self._runtime.store)
        self._runtime.batch.afterwards.append(self._go_on)

    def _go_on(self) -> None:
        self._is_under_way = False
        self.begin()
        if not self._is_under_way:
            self._runtime.store.shrink()
