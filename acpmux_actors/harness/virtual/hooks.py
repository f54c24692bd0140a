"""Where a test or the simulator can watch the world, or break it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from acpmux_actors.actors.batch import Batch
from acpmux_actors.actors.messages import Message
from acpmux_actors.core.vocabulary import Json

Point = Literal["before commit", "after commit", "before send", "after send"]


class Death(BaseException):
    """Raise it from a hook in `points` or `messages`, and the daemon dies just there."""


class InjectedBug(Exception):
    """Raise it from a hook in `messages`, and the actor fails. Any other failure counts as a real bug."""


@dataclass
class Hooks:
    """Each is a list of functions. They run inside the world, so they must not call a client's verbs."""

    points: list[Callable[[Point], object]] = field(default_factory=list)  # a send is to a host or a client
    messages: list[Callable[[str, Message], object]] = field(default_factory=list)  # the actor's address
    commits: list[Callable[[Batch], object]] = field(default_factory=list)  # also if it dies just after
    steps: list[Callable[[], object]] = field(default_factory=list)  # after each of the engine's
    journal: list[Callable[[Json], object]] = field(default_factory=list)  # with each new entry

    def reach(self, point: Point) -> None:
        for hook in tuple(self.points):
            hook(point)
