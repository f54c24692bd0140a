"""Reading a command's output as it comes, from a pipe or a terminal."""

import fcntl
import os
import pty
import termios
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any


def read_until(source: Any, text: str) -> str:
    """What a descriptor or file gives, up to and including `text`."""
    descriptor = source if isinstance(source, int) else source.fileno()
    seen = b""
    while not seen.endswith(text.encode()):
        try:
            byte = os.read(descriptor, 1)
        except OSError:  # how Linux ends a terminal
            byte = b""
        assert byte, f"the output ended without {text!r}:\n{seen.decode(errors='replace')}"
        seen += byte
    return seen.decode()


class Terminal:
    def __init__(self, descriptor: int, process: Any) -> None:
        self._process = process
        self._descriptor = descriptor

    def expect(self, text: str) -> str:
        return read_until(self._descriptor, text)

    def type(self, keys: str) -> None:
        os.write(self._descriptor, keys.encode())

    def exit_code(self) -> int:
        with suppress(OSError):  # it cannot exit while its output is unread
            while os.read(self._descriptor, 4096):
                pass
        return self._process.wait()


@contextmanager
def terminal(acpmux: Any, *args: str, **env: str) -> Iterator[Terminal]:
    """Runs the command in the foreground of a terminal of its own."""
    ours, theirs = pty.openpty()
    process = acpmux.start(
        *args,
        env={"TERM": "xterm", "NO_COLOR": ""} | env,
        stdin=theirs,
        stdout=theirs,
        stderr=theirs,
        start_new_session=True,
        preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
    )
    os.close(theirs)
    try:
        yield Terminal(ours, process)
    finally:
        os.close(ours)
