"""Which script, and which traits, each agent gets."""

from collections.abc import Awaitable, Callable, Mapping
from fnmatch import fnmatchcase
from typing import Any, Literal, NamedTuple, TypeVar, get_args

from acpmux_actors.harness.agent.turn import Turn

T = TypeVar("T")
Script = Callable[[Turn], Awaitable[str | None]]

# Set these in the harness's `env`.
SCRIPT = "ACPMUX_SCRIPT"  # a Python file with SCRIPTS, and perhaps TRAITS, each keyed by name patterns
TRAITS = "ACPMUX_SCRIPT_TRAITS"  # a JSON object: traits for every agent of the harness
JOURNAL = "ACPMUX_SCRIPT_JOURNAL"  # a file to which all agents append what they see
SPEED = "ACPMUX_SCRIPT_SPEED"


class ScriptTable:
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


class Traits(NamedTuple):
    """How agents differ, and misbehave. By default one behaves well, and steers as Claude Code does."""

    # "none" does not offer steering. "declines" turns every steer down. "starts_turn" answers one that
    # misses its turn with startedNewTurn. "silent" neither takes nor answers any.
    steering: Literal["injects", "none", "declines", "starts_turn", "silent"] = "injects"
    steer_seconds: float = 0  # before it looks at a steer, so that the turn can end meanwhile
    ignores_cancel: bool = False
    ignores_tools: bool = False  # it never starts its mcpServers
    start: Literal["works", "exits", "hangs", "needs_login"] = "works"
    start_seconds: float = 0
    restores: Literal["resume", "load", "none"] = "resume"
    restore_fails: bool = False  # it offers to restore or fork, and then cannot
    forks: bool = True
    modes: tuple[str, ...] = ("default", "plan")
    models: tuple[str, ...] = ("small", "large")
    tools_seconds: float = 0  # if set, it starts its mcpServers this long after it has opened the session

    @classmethod
    def of(cls, given: dict[str, Any]) -> "Traits":
        for name, value in given.items():
            if name not in cls._fields:
                raise ValueError(f"There is no trait {name!r}. Use: {', '.join(cls._fields)}.")
            shape: Any = cls.__annotations__[name]
            if getattr(shape, "__origin__", None) is Literal and value not in get_args(shape):
                raise ValueError(f"The trait {name} cannot be {value!r}. Use: {', '.join(get_args(shape))}.")
        return cls(**given)
