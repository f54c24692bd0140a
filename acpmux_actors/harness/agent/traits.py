"""The ways in which agents differ, and misbehave."""

from typing import Any, Literal, NamedTuple, get_args


class Traits(NamedTuple):
    """The defaults are a well-behaved agent that steers as Claude Code does."""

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

    @classmethod
    def of(cls, given: dict[str, Any]) -> "Traits":
        for name, value in given.items():
            if name not in cls._fields:
                raise ValueError(f"There is no trait {name!r}. Use: {', '.join(cls._fields)}.")
            shape: Any = cls.__annotations__[name]
            if getattr(shape, "__origin__", None) is Literal and value not in get_args(shape):
                raise ValueError(f"The trait {name} cannot be {value!r}. Use: {', '.join(get_args(shape))}.")
        return cls(**given)
