"""All that a client needs of the world. The simulator gives the same in memory, on its own clock."""

from collections.abc import Mapping
from typing import Protocol


class Transport(Protocol):
    """One connection. `send` and `receive` raise ConnectionError once the daemon has closed it."""

    def send(self, data: bytes) -> None: ...

    def receive(self, timeout: float | None) -> bytes:
        """The next bytes, or none if `timeout` seconds pass first."""

    def close(self) -> None: ...


class Endpoint(Protocol):
    """The way to one daemon."""

    @property
    def caller(self) -> Mapping[str, str] | None:
        """The `callerSession` to present, if this process is one of that daemon's agents."""

    @property
    def environ(self) -> Mapping[str, str]:
        """The environment for the agents of a new tree."""

    @property
    def umask(self) -> int: ...

    def connect(self, *, again: bool) -> Transport:
        """`again` is true when a connection was lost in the middle of something."""

    def now(self) -> float:
        """Seconds on the clock that timeouts follow."""
