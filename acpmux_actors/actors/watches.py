"""The clients that wait for part of a tree to be quiet. They do not outlive the daemon, so none is stored."""

from acpmux_actors.actors import messages as m
from acpmux_actors.actors.runtime import Runtime
from acpmux_actors.core import names
from acpmux_actors.core.roster import Roster


class Watches:
    def __init__(self, runtime: Runtime, tree_address: str, roster: Roster) -> None:
        self._runtime, self._address, self._roster = runtime, tree_address, roster
        self._open: dict[str, m.Watch] = {}

    def __bool__(self) -> bool:
        return bool(self._open)

    def add(self, watch: m.Watch) -> None:
        self._open[watch.asker.ticket] = watch
        self.arm()

    def drop(self, ticket: str) -> None:
        self._open.pop(ticket, None)
        self.arm()

    def arm(self) -> None:
        offset = self._runtime.now - self._runtime.awake
        deadlines = (watch.until + offset for watch in self._open.values() if watch.until is not None)
        self._runtime.tell(m.TIMER, m.Arm(self._address, min(deadlines, default=None)))

    def waiters(self) -> set[str | None]:
        return {watch.waiter for watch in self._open.values()}

    def end_those_of(self, holders: set[str]) -> None:
        for watch in [watch for watch in self._open.values() if watch.waiter in holders]:
            self._end(watch, m.WatchEnded("capacity"))

    def review(self, may_be_quiet: bool = True) -> None:
        for watch in list(self._open.values()):
            asking = (member for member in self._roster.asking.values() if _covers(watch, member.name))
            if watch.until_person and (needing := next(asking, None)):
                self._end(watch, m.WatchEnded("needs_person", needing))
            elif may_be_quiet and not any(
                _covers(watch, each.name) for each in self._roster.at_work.values()
            ):
                self._end(watch, m.WatchEnded("quiet"))
            elif watch.until is not None and watch.until <= self._runtime.awake:
                self._end(watch, m.WatchEnded("timeout"))

    def _end(self, watch: m.Watch, ended: m.WatchEnded) -> None:
        self.drop(watch.asker.ticket)
        self._runtime.answer(watch.asker, ended)


def _covers(watch: m.Watch, name: str) -> bool:
    """An agent never waits on itself or an ancestor, which may well be waiting on it."""
    if watch.waiter and names.is_within(watch.waiter, name):
        return False
    return names.is_within(name, watch.name) if watch.tree else name == watch.name
