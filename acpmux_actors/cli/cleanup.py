"""Cleaning up when a command is told to end, and the scratch home that needs it most."""

import os
import shutil
import signal
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any, NoReturn

from acpmux_actors.client import Client, scratch
from acpmux_actors.client.local import LocalEndpoint
from acpmux_actors.client.verbs import project
from acpmux_actors.system.home import Home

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
def _held_back() -> Iterator[None]:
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


@contextmanager
def guarded_scratch(config: Mapping[str, Any] | None = None) -> Iterator[Client]:
    """With no `config`, it has the usual home's configuration and trust."""
    usual, stack = Home(), ExitStack()
    exit_on(signal.SIGTERM, signal.SIGHUP)
    try:
        with _held_back():  # a signal while its daemon starts or stops would leave that daemon behind
            client = stack.enter_context(scratch(config))
            for path in filter(os.path.exists, [] if config else [usual.config, usual.trusted]):
                shutil.copy(path, client.home.path)
            client.status()
        yield client
    finally:
        with _held_back():
            stack.close()


def trust_for_good(client: Client, directory: str) -> None:
    """In the usual home too, whose daemon is not started for this."""
    client.trust(directory)
    usual = Home()
    if LocalEndpoint(usual).has_daemon():
        with Client() as lasting:
            lasting.trust(directory)
    else:
        from acpmux_actors.daemon.trust import TrustFile

        usual.create()
        file, top = TrustFile(usual.trusted), project(directory)
        file.write(file.read() | {top: TrustFile(client.home.trusted).read()[top]})
