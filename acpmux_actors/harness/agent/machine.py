"""All that a scripted agent needs from outside."""

from collections.abc import Callable, Mapping, MutableMapping
from typing import Any, Protocol

Json = dict[str, Any]
Send = Callable[[bytes], object]


class AgentMachine(Protocol):
    env: Mapping[str, str]
    speed: float  # how many times faster than the clock a script's durations pass

    def now(self) -> int:
        """Unix time in ms."""

    def after(self, ms: int, action: Callable[[], object]) -> None: ...

    def write(self, data: bytes) -> None:
        """To stdout."""

    def exit(self, code: int, stderr: str) -> None: ...

    def open_server(self, server: Json, receive: Send) -> Send:
        """Starts one of `mcpServers`. `receive` gets no bytes once it has gone."""

    def run(self, command: str, done: Callable[[int, str], object]) -> None:
        """Runs a shell command, and calls back with its exit code and output."""

    def files(self, directory: str) -> MutableMapping[str, str]:
        """The text of each, by its path from there."""

    def leave_running(self, ms: int) -> None:
        """Starts a background command that lasts this long."""

    def record(self, entry: Json) -> None:
        """Adds to the journal."""

    def new_id(self) -> str: ...

    def save(self, conversation: str, line: str) -> None:
        """Appends to a conversation, which outlives the process."""

    def load(self, conversation: str) -> list[str]: ...
