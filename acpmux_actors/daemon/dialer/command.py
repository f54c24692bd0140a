"""The way to a host through a command that gives the link on its stdio, such as `ssh box acpmux host`."""

import socket

from acpmux_actors.daemon.dialer.link_process import LinkProcess
from acpmux_actors.daemon.dialer.route import Unreachable

_CHECK_ARGV = "Check that the host's `argv` in config.json runs `acpmux host` there and asks no question"
_INSTALL = "Install acpmux-actors there, or give the full path of `acpmux` in the host's `argv`"
_LOG_IN = "Check that the machine is up, and that you can log in to it with no password or question"
# By exit code: a shell's two for a program that it cannot run, and ssh's for its own failures.
_REMEDIES: dict[int | None, str] = {126: _INSTALL, 127: _INSTALL, 255: _LOG_IN}


class CommandRoute:
    def __init__(self, argv: list[str], far_name: str) -> None:
        self._argv, self._far_name = argv, far_name
        self._process: LinkProcess | None = None

    async def open(self, greeting: bytes) -> socket.socket:
        try:
            near, far = socket.socketpair()
            with far:
                # Before it starts, since a write to a command that has exited would lose what it printed.
                near.sendall(f"{self._far_name}\n".encode() + greeting)
                self._process = LinkProcess(self._argv, far.fileno(), far.fileno())
        except (OSError, ValueError) as error:
            remedy = "Install it, or correct the host's `argv` in config.json"
            raise Unreachable(f"{self._argv[0]!r} could not be run ({error}). {remedy}.") from None
        return near

    async def explain(self, fault: str, remedy: str | None) -> str:
        assert self._process
        words, code = await self._process.last_words(), self._process.code
        if code and not remedy:
            fault = f"{self._argv[0]!r} exited with code {code}"
        return f"{fault}. {remedy or _REMEDIES.get(code, _CHECK_ARGV)}.{words}"

    def close(self) -> None:
        if self._process:
            self._process.end()
