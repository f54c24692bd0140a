"""Which script, and which traits, each agent gets."""

from collections.abc import Awaitable, Callable, Mapping
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from acpmux_actors.harness.agent.turn import Turn

T = TypeVar("T")
Script = Callable[["Turn"], Awaitable[str | None]]

# Set these in the harness's `env`.
SCRIPT = "ACPMUX_SCRIPT"  # a Python file with SCRIPTS, and perhaps TRAITS, each keyed by name patterns
TRAITS = "ACPMUX_SCRIPT_TRAITS"  # a JSON object: traits for every agent of the harness
JOURNAL = "ACPMUX_SCRIPT_JOURNAL"  # a file to which all agents append what they see
SPEED = "ACPMUX_SCRIPT_SPEED"


class Cast:
    """Keys are full names or shell patterns. A name wins over a pattern, and then the longer pattern."""

    def __init__(
        self, scripts: Mapping[str, Script] | None = None, traits: Mapping[str, dict[str, Any]] | None = None
    ) -> None:
        self.scripts = dict(scripts or {})
        self.traits = dict(traits or {})
        self.seed = 0  # of each turn's `random`

    def script_for(self, name: str) -> Script | None:
        return next(reversed(_matching(self.scripts, name)), None)

    def traits_for(self, name: str) -> dict[str, Any]:
        return {trait: value for given in _matching(self.traits, name) for trait, value in given.items()}


def _matching(table: dict[str, T], name: str) -> list[T]:
    """The best match comes last."""
    patterns = [pattern for pattern in table if pattern == name or fnmatchcase(name, pattern)]
    return [table[pattern] for pattern in sorted(patterns, key=lambda each: (each == name, len(each)))]
