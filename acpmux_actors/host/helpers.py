"""The helper processes that do whatever needs git, so that no agent waits for it, and the queue for them.

A helper takes one request at a time. It stays a while for the next, since starting Python costs more than
most requests do.
"""

import os
import time
from collections import Counter
from collections.abc import Callable
from typing import Any

import msgpack

from acpmux_actors.core.masking import Masker
from acpmux_actors.core.vocabulary import Json
from acpmux_actors.host import pipes
from acpmux_actors.host.child import ChildProcess
from acpmux_actors.host.machine import HostMachine

IN_USE = "an agent still works in it"
REMOVAL_SECONDS = 120.0
_GIT_SECONDS = 1800.0
_FINISH_SECONDS = 3.0  # for a cancelled request that only runs git, so that it leaves nothing half done
_SPARE_SECONDS = 2.0
_LAST_SECONDS = 60.0  # the last idle helper stays longer than the spare ones
# Those that run the person's commands take long, so each kind has a limit of its own.
_AT_ONCE = {"Spawn": 32, "Check": 8, "git": 32}
# Git is bound by the processor, so few start at once. One that is slow may be waiting, and makes room.
_FRESH_GITS = 4
_FRESH_SECONDS = 3.0


def encode(message: object) -> bytes:
    return bytes(msgpack.packb(message, unicode_errors="surrogateescape"))


def decoder() -> Any:
    return msgpack.Unpacker(read_size=1 << 16, max_buffer_size=0, unicode_errors="surrogateescape")


class HelperRequest:
    """Those that share one of their `keys` run one after another. `on_answer` gets a result or an error."""

    def __init__(
        self,
        body: Json,
        keys: set[str],
        on_answer: Callable[[Json, str], None],
        env: dict[str, str] | None = None,
        umask: int | None = None,
        seconds: float = _GIT_SECONDS,
    ) -> None:
        self.body = body
        self.keys = keys
        self.on_answer = on_answer
        self.env = env
        self.umask = umask
        self.kind: str = body["type"] if body["type"] in _AT_ONCE else "git"
        self.seconds = seconds if self.kind == "git" else None
        self.fresh_until = 0.0


class _Helper:
    def __init__(self, machine: HostMachine, on_change: Callable[["_Helper", Json, str], None]) -> None:
        self._loop = machine.loop
        self._on_change = on_change
        self._answers = decoder()
        self._seconds = 0.0
        self._is_late = False
        self.request: HelperRequest | None = None
        self.is_gone = False
        argv = [machine.installation.python, "-P", "-m", "acpmux_actors.host.jobs", machine.home.path]
        self.process = ChildProcess(machine, argv, "/", dict(os.environ), self._gone, Masker(os.environ))
        self._loop.on_readable(self.process.stdout, self._read)

    def take(self, request: HelperRequest) -> None:
        self.request = request
        self.end_after(request.seconds)
        self.process.stdin.write(encode((request.body, request.env, request.umask)))

    def end_after(self, seconds: float | None) -> None:
        if seconds is None:
            self._loop.cancel(self._end)
        else:
            self._seconds = seconds
            self._loop.after(seconds, self._end)

    def _end(self) -> None:
        self._is_late = True
        self.process.end()

    def _read(self) -> None:
        data = pipes.read(self.process.stdout)
        if data == b"" or self.process.ending:
            self._loop.on_readable(self.process.stdout, None)
        elif data:
            self._answers.feed(data)
            for result, error in self._answers:
                self._on_change(self, result, error)

    def _gone(self) -> None:
        self._loop.cancel(self._end)
        self._loop.on_readable(self.process.stdout, None)
        self.is_gone = True
        died = self.process.with_stderr(f"the git helper {self.process.outcome()}")
        self._on_change(
            self, {}, f"git did not finish within {self._seconds:g} seconds" if self._is_late else died
        )


class Helpers:
    def __init__(self, machine: HostMachine) -> None:
        self._machine = machine
        self._helpers: list[_Helper] = []
        self._waiting: list[HelperRequest] = []

    @property
    def are_gone(self) -> bool:
        return not self._helpers

    def submit(self, request: HelperRequest) -> None:
        self._waiting.append(request)
        self._machine.loop.after(0, self._advance)

    def cancel(self, request: HelperRequest) -> None:
        """It is still answered, once nothing of it runs."""
        if request in self._waiting:
            self._waiting.remove(request)
            self._machine.loop.after(0, self._advance)
            request.on_answer({}, "it was stopped")
        for helper in self._helpers:
            if helper.request is request:
                helper.end_after(_FINISH_SECONDS if request.kind == "git" else 0)

    def remove_worktree(self, branch: str, on_done: Callable[[str], None], if_unused: bool = False) -> None:
        """Calls back with why it stays, if it does. `if_unused`: unless an agent has started there."""

        def answered(answer: Json, error: str) -> None:
            on_done(error or answer["kept_because"])

        body = {"type": "RemoveWorktree", "worktree": branch, "if_unused": if_unused}
        self.submit(HelperRequest(body, {branch}, answered, seconds=REMOVAL_SECONDS))

    def dismiss_idle(self) -> None:
        for helper in self._idle():
            helper.end_after(0)

    def _idle(self) -> list[_Helper]:
        return [helper for helper in self._helpers if not helper.request and not helper.process.ending]

    def _advance(self) -> None:
        running = [helper.request for helper in self._helpers if helper.request]
        taken = {key for request in running for key in request.keys}
        counts = Counter(request.kind for request in running)
        now = time.monotonic()
        fresh = [request.fresh_until for request in running if request.fresh_until > now]
        waiting, self._waiting = self._waiting, []
        for request in waiting:
            is_git = request.kind == "git"
            has_room = counts[request.kind] < _AT_ONCE[request.kind]
            if has_room and taken.isdisjoint(request.keys) and not (is_git and len(fresh) >= _FRESH_GITS):
                counts[request.kind] += 1
                if is_git:
                    request.fresh_until = now + _FRESH_SECONDS
                    fresh.append(request.fresh_until)
                self._start(request)
            else:
                self._waiting.append(request)
            taken |= request.keys
        if self._waiting and fresh:
            self._machine.loop.after(min(fresh) - now, self._advance_again)

    def _advance_again(self) -> None:
        """A timer of its own, which replaces no earlier call to `_advance`."""
        self._advance()

    def _start(self, request: HelperRequest) -> None:
        try:
            if not (idle := self._idle()):
                self._helpers.append(_Helper(self._machine, self._changed))
            (idle[0] if idle else self._helpers[-1]).take(request)
        except OSError as error:
            problem = f"the git helper could not be started: {error}"
            self._machine.loop.after(0, lambda: request.on_answer({}, problem))
            self._machine.loop.after(0, self._advance)

    def _changed(self, helper: _Helper, result: Json, error: str) -> None:
        request, helper.request = helper.request, None
        if helper.is_gone:
            self._helpers.remove(helper)
        else:
            helper.end_after(_SPARE_SECONDS if len(self._idle()) > 1 else _LAST_SECONDS)
        self._machine.loop.after(0, self._advance)
        if request:
            request.on_answer(result, error)
