"""A callback loop over descriptors, timers, signals and child exits. asyncio would add half to the host."""

import os
import selectors
import signal
import sys
import time
from collections.abc import Callable
from contextlib import suppress

Callback = Callable[[], object]


class Loop:
    def __init__(self) -> None:
        self._selector = selectors.DefaultSelector()
        self._readers: dict[int, Callback] = {}
        self._writers: dict[int, Callback] = {}
        self._timers: dict[Callback, float] = {}
        self._signals: dict[int, Callback] = {}
        self._exits: dict[int, Callable[[int], object]] = {}
        self._signalled, wakeup = os.pipe()
        os.set_blocking(wakeup, False)
        signal.set_wakeup_fd(wakeup, warn_on_full_buffer=False)
        self.on_readable(self._signalled, self._deliver_signals)
        self.on_signal(signal.SIGCHLD, self.reap)

    def on_readable(self, fd: int, callback: Callback | None) -> None:
        self._watch(self._readers, fd, callback)

    def on_writable(self, fd: int, callback: Callback | None) -> None:
        self._watch(self._writers, fd, callback)

    def on_signal(self, number: int, callback: Callback) -> None:
        self._signals[number] = callback
        signal.signal(number, lambda *_: None)

    def on_exit(self, pid: int, callback: Callable[[int], object]) -> None:
        """Calls back with a child's exit code, or the negated signal that ended it."""
        self._exits[pid] = callback

    def after(self, seconds: float, callback: Callback) -> None:
        """Calls back once. A callback has one timer at most, so this replaces an earlier one."""
        self._timers[callback] = time.monotonic() + seconds

    def cancel(self, callback: Callback) -> None:
        self._timers.pop(callback, None)

    def reap(self) -> None:
        """Collects every child that has exited, adopted orphans included."""
        with suppress(ChildProcessError):
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if callback := self._exits.pop(ended[0], None):
                    callback(os.waitstatus_to_exitcode(ended[1]))

    def run_until(self, finished: Callable[[], object]) -> None:
        while not finished():
            try:
                self._turn()
            except Exception:  # a fault on one stream must not cost every agent its life
                sys.excepthook(*sys.exc_info())

    def _turn(self) -> None:
        timers = self._timers
        for key, events in self._selector.select(min(timers.values()) - time.monotonic() if timers else None):
            if events & selectors.EVENT_READ and (callback := self._readers.get(key.fd)):
                callback()
            if events & selectors.EVENT_WRITE and (callback := self._writers.get(key.fd)):
                callback()
        if timers:
            now = time.monotonic()
            for callback in list(timers):
                if callback in timers and timers[callback] <= now:
                    del timers[callback]
                    callback()

    def _deliver_signals(self) -> None:
        for number in set(os.read(self._signalled, 4096)):
            self._signals[number]()

    def _events(self, fd: int) -> int:
        return selectors.EVENT_READ * (fd in self._readers) | selectors.EVENT_WRITE * (fd in self._writers)

    def _watch(self, callbacks: dict[int, Callback], fd: int, callback: Callback | None) -> None:
        before = self._events(fd)
        if callback:
            callbacks[fd] = callback
        else:
            callbacks.pop(fd, None)
        if (after := self._events(fd)) != before:
            if before:
                self._selector.unregister(fd)
            if after:
                self._selector.register(fd, after)
