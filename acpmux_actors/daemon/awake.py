"""Keeps the machine from idle sleep.

wakepy talks to the system and may block, so it runs in a process of its own. That holds the machine awake
until its stdin closes, which also happens if the daemon is killed.
"""

import asyncio
import logging
import sys
import time

DELAY_S = 5.0  # shorter work is not worth a process
PROGRAM = [sys.executable, "-P", "-m", __name__]

log = logging.getLogger("acpmux")


class KeepAwake:
    def __init__(self) -> None:
        self._wanted_since: float | None = None
        self._holding: asyncio.Task[None] | None = None
        self._is_waiting = self._is_possible = True

    def set(self, is_wanted: bool) -> None:
        """This is on the path of every turn, so one task serves a run of short ones."""
        if not is_wanted:
            self._wanted_since = None
            if self._holding and not self._is_waiting:
                self._holding.cancel()
                self._holding = None
        elif self._wanted_since is None:
            self._wanted_since = time.monotonic()
            if self._is_possible and not self._holding:
                self._holding, self._is_waiting = asyncio.create_task(self._hold()), True

    async def _hold(self) -> None:
        while self._wanted_since and (left := self._wanted_since + DELAY_S - time.monotonic()) > 0:
            await asyncio.sleep(left)
        if self._wanted_since is None:
            self._holding = None
            return
        self._is_waiting = False
        pipe = asyncio.subprocess.PIPE
        process = await asyncio.create_subprocess_exec(*PROGRAM, stdin=pipe, start_new_session=True)
        assert process.stdin
        try:
            await process.wait()
        finally:
            process.stdin.close()
        self._is_possible = False
        log.info("This system does not let acpmux keep it awake")


def hold() -> None:
    from wakepy import keep

    with keep.running(on_fail="pass") as mode:
        if mode.active:
            sys.stdin.read()


if __name__ == "__main__":
    hold()
