"""A process that carries links. It never outlives the daemon, however that ends."""

import asyncio
import os
import subprocess
import threading
from contextlib import suppress

STDERR_BYTES = 1024
EXIT_S = 2.0

# Ends a process group when its own input ends, which also happens when the daemon is killed.
_GUARD = ["/bin/sh", "-c", 'read _; kill -s KILL -- "-$0"']


class LinkProcess:
    """Has no terminal, so a program that wants a password fails instead of waiting."""

    def __init__(self, argv: list[str], stdin: int, stdout: int) -> None:
        self._loop = asyncio.get_running_loop()
        self._tail = b""
        self._exited = asyncio.Event()
        self._process = subprocess.Popen(
            argv, stdin=stdin, stdout=stdout, stderr=subprocess.PIPE, cwd="/", start_new_session=True
        )
        self._guard = subprocess.Popen(
            [*_GUARD, str(self._process.pid)],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        assert self._process.stderr
        self._stderr = self._process.stderr
        os.set_blocking(self._stderr.fileno(), False)
        self._loop.add_reader(self._stderr, self._read)
        threading.Thread(target=self._reap, daemon=True).start()

    @property
    def code(self) -> int | None:
        return self._process.returncode

    async def last_words(self) -> str:
        """The end of its stderr, set off to follow a sentence. Waits a moment for it to exit."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self._exited.wait(), EXIT_S)
        self._read()
        text = self._tail.decode(errors="replace").replace("\r\n", "\n").strip()
        return text and f" It said:\n{text}"

    def end(self) -> None:
        assert self._guard.stdin
        self._guard.stdin.close()
        self._close_stderr()

    def _read(self) -> None:
        if self._stderr.closed:
            return
        with suppress(BlockingIOError):
            if data := os.read(self._stderr.fileno(), 1 << 16):
                self._tail = (self._tail + data)[-STDERR_BYTES:]
            else:
                self._close_stderr()

    def _close_stderr(self) -> None:
        if not self._stderr.closed:
            self._loop.remove_reader(self._stderr)
            self._stderr.close()

    def _reap(self) -> None:
        assert self._guard.stdin
        self._process.wait()
        self._guard.stdin.close()  # now, before another process can get the same id
        with suppress(RuntimeError):  # the loop has closed
            self._loop.call_soon_threadsafe(self._exited.set)
        self._guard.wait()
