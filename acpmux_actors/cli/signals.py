"""Signals as exceptions, so that a command cleans up when it is told to end."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

_ENDING = signal.SIGINT, signal.SIGTERM, signal.SIGHUP


def _exit(number: int, frame: object) -> NoReturn:
    signal.signal(number, lambda *_: None)  # a second one must not cut the cleaning short
    raise SystemExit(128 + number)


def exit_on(*numbers: int) -> None:
    """Each raises SystemExit with the shell's code for it, unless it is ignored, as under nohup."""
    for number in numbers:
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, _exit)


@contextmanager
def held_back() -> Iterator[None]:
    """Signals take effect after the block. A signal mask would be inherited by what the block starts."""
    came: list[int] = []
    handlers = {number: signal.signal(number, lambda number, _: came.append(number)) for number in _ENDING}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        for each in came:
            signal.raise_signal(each)
