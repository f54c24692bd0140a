"""Ending groups of processes: SIGTERM, a grace, then SIGKILL, with one scan for all that are due."""

import math
import signal
import time
from collections.abc import Callable

from acpmux_actors.host.loop import Callback, Loop
from acpmux_actors.host.processes import ProcessInfo, ProcessTable, is_alive, send_signal

GRACE_SECONDS = 1.5
_GIVE_UP_SECONDS = 5.0  # on what SIGKILL cannot end: another user's process, or one stuck in the kernel
_CHECK_SECONDS = 0.01  # only a parent is told of an exit, so the others have to be looked at

Finder = Callable[[ProcessTable], list[ProcessInfo]]


class _Ending:
    def __init__(self, find: Finder, on_gone: Callback, on_signalled: Callback | None) -> None:
        self.on_gone = on_gone
        self._find = find
        self._on_signalled = on_signalled
        self._deadline = math.inf  # until the first signal, however long it takes to find the processes
        self._members: list[ProcessInfo] = []

    def is_due(self) -> bool:
        return time.monotonic() >= self._deadline or not any(map(is_alive, self._members))

    def advance(self, table: ProcessTable) -> bool:
        """Signals whoever is left, and says whether it is over."""
        # Earlier members count even if their parent's death has cut every tie to the rest.
        earlier = table.with_descendants(filter(is_alive, self._members))
        found = {process.pid: process for process in earlier + self._find(table)}
        # The agent hears first, or it would take its children's deaths for failures.
        self._members = sorted(found.values(), key=lambda process: process.parent in found)
        self._deadline = min(self._deadline, time.monotonic() + GRACE_SECONDS)
        overdue = time.monotonic() - self._deadline
        for process in self._members:
            send_signal(process, signal.SIGKILL if overdue >= 0 else signal.SIGTERM)
        if self._on_signalled:
            self._on_signalled()
        return not self._members or overdue > _GIVE_UP_SECONDS


def end_and_wait(find: Finder, below: int | None) -> None:
    """For a process that has no loop."""
    ending = _Ending(find, lambda: None, None)
    while not (ending.is_due() and ending.advance(ProcessTable(below))):
        time.sleep(_CHECK_SECONDS)


class Reaper:
    def __init__(self, loop: Loop, below: int | None) -> None:
        self._loop = loop
        self._below = below
        self._endings: list[_Ending] = []
        self._table: ProcessTable | None = None

    @property
    def idle(self) -> bool:
        return not self._endings

    def table(self) -> ProcessTable:
        """A scan that everybody shares until the loop's next turn."""
        if not self._table:
            self._table = ProcessTable(self._below)
            self._loop.after(0, self._forget_table)
        return self._table

    def end(self, find: Finder, on_gone: Callback, on_signalled: Callback | None = None) -> None:
        self._endings.append(_Ending(find, on_gone, on_signalled))
        self._loop.after(0, self._sweep)

    def _forget_table(self) -> None:
        self._table = None

    def _sweep(self) -> None:
        self._loop.after(_CHECK_SECONDS, self._sweep)
        if due := [ending for ending in self._endings if ending.is_due()]:
            table = ProcessTable(self._below)
            for ending in due:
                if ending.advance(table):
                    self._endings.remove(ending)
                    ending.on_gone()
        if self.idle:
            self._loop.cancel(self._sweep)
