"""All that the engine needs from outside. The server gives real things, the simulator virtual ones."""

from collections.abc import Mapping
from typing import Protocol

from acpmux_actors.core.settings import ProjectFile, Settings, Trusted


class Peer(Protocol):
    """The far end of a client's connection."""

    def write(self, data: bytes, /) -> None: ...

    def abort(self) -> None: ...


class Ports(Protocol):
    socket_path: str

    def now(self) -> int:
        """Unix time in ms."""

    def awake(self) -> int:
        """Ms on a clock that cannot be set, and that stands still while the machine sleeps."""

    def wake(self) -> None:
        """Call `Engine.step` soon, once whatever else is ready has been handed in."""

    def alarm(self, delay_ms: int) -> None:
        """Call `Engine.ring` after this long awake, in place of any earlier alarm."""

    def dial(self, link: str) -> None:
        """Bring a link up if it is not, and keep trying while `Links.is_needed`."""

    def send(self, link: str, data: bytes) -> None: ...

    def notify(self, argv: list[str], event: bytes) -> None: ...

    def notify_problem(self, argv: list[str]) -> str | None:
        """Why it cannot run, or why its last run failed."""

    def keep_awake(self, is_wanted: bool) -> None:
        """Whether the machine is to be kept from idle sleep. It is told after every step."""

    def read_settings(self) -> Settings:
        """The current ones. Raises a Refusal if they are bad."""

    def read_trusted(self) -> Trusted: ...

    def write_trusted(self, trusted: Trusted) -> None: ...

    def read_project(self, directory: str) -> ProjectFile | None:
        """The .acpmux.json at the top of the checkout that a directory is in."""

    def is_in_repository(self, directory: str) -> bool: ...

    def environment_of(self, pid: int) -> dict[str, str] | None:
        """Of a client's process, if it can be read."""

    def is_installed(self, program: str, env: Mapping[str, str]) -> bool: ...

    def finish(self, keep_agents: bool) -> None:
        """Take leave of the hosts, and exit."""
