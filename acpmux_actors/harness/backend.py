"""Where a swarm runs: the virtual world, or real processes."""

from typing import Protocol

from acpmux_actors.client import DaemonEndpoint, Record
from acpmux_actors.core.vocabulary import Json
from acpmux_actors.harness.agent.scripts import ScriptTable


class Backend(Protocol):
    home_path: str
    cwd: str

    @property
    def journal(self) -> list[Json]:
        """What the agents saw, and what the test did, in order."""

    @property
    def notified(self) -> list[Record]: ...

    def note(self, event: str, text: str) -> None:
        """Adds to the journal."""

    def configure(self, config: Json, script_table: ScriptTable) -> None: ...

    def endpoint(self, agent: str | None = None) -> DaemonEndpoint: ...

    def settle(self) -> None:
        """Lets all happen that takes no time."""

    def advance(self, ms: int) -> None: ...

    def tick(self, limit_ms: int) -> int:
        """Advances until something may have changed, and returns how far that was."""

    def crash_daemon(self, restart: bool = True) -> None: ...

    def crash_host(self) -> None: ...

    def kill_agent(self, name: str) -> None: ...

    def close(self) -> None: ...


def no_process(name: str) -> LookupError:
    return LookupError(f"No agent process is running for {name!r}. Give the full name of a started session.")
