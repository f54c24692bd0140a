"""Runs `notifyCommand`. However slow or broken it is, nothing waits for it."""

import asyncio
import logging
import os
import shutil
import signal
from collections import deque
from contextlib import suppress

TIME_LIMIT_S = 30
AT_ONCE = 4
WAITING = 1_000

log = logging.getLogger("acpmux")


class Notifier:
    def __init__(self, home: str) -> None:
        self._env = os.environ | {"ACPMUX_HOME": home}
        self._waiting: deque[tuple[list[str], bytes]] = deque(maxlen=WAITING)
        self._workers: set[asyncio.Task[None]] = set()
        self._last: tuple[list[str], str | None] = [], None  # what ran last, and how it failed

    def problem(self, argv: list[str]) -> str | None:
        if not shutil.which(argv[0]):
            return f"names {argv[0]!r}, which is no program on the daemon's PATH"
        return self._last[1] if self._last[0] == argv else None

    def run(self, argv: list[str], event: bytes) -> None:
        self._waiting.append((argv, event))
        self._workers = {worker for worker in self._workers if not worker.done()}
        if len(self._workers) < AT_ONCE:
            self._workers.add(asyncio.create_task(self._work()))

    async def _work(self) -> None:
        while self._waiting:
            argv, event = self._waiting.popleft()
            try:
                code = await _run(argv, event, self._env)
                problem = f"exited with {code}" if code else None
            except TimeoutError:
                problem = f"was killed after {TIME_LIMIT_S} s"
            except (OSError, ValueError) as error:
                problem = f"failed: {error}"
            if problem:
                log.warning("notifyCommand %s", problem)
            self._last = argv, problem


async def _run(argv: list[str], event: bytes, env: dict[str, str]) -> int | None:
    pipe, nowhere = asyncio.subprocess.PIPE, asyncio.subprocess.DEVNULL
    process = await asyncio.create_subprocess_exec(
        *argv, stdin=pipe, stdout=nowhere, env=env, start_new_session=True
    )
    try:
        await asyncio.wait_for(process.communicate(event), TIME_LIMIT_S)
    finally:
        if process.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
    return process.returncode
