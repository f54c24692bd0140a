"""One thing to time."""

from collections.abc import Callable
from dataclasses import dataclass

from bench.sweep.stage import Stage

Action = Callable[[], float]  # returns its milliseconds

HOME = "large home"
TREE = "big tree"
DEEP = "deep tree"
LOG = "long log"
LINES = "long lines"
MAILBOX = "full mailbox"
MESSAGE = "big message"
REPLY = "big reply"
POSTS = "many posts"
BOARD = "big board"
REPOSITORY = "big repository"
LEAD = f"{TREE}, {MAILBOX}"
TYPO = f"{HOME}, unknown name"


@dataclass(frozen=True)
class Case:
    kind: str
    name: str
    input: str
    prepare: Callable[[Stage], Action]  # not timed
    spoils: bool = False  # it runs once, and the next case gets a new stage

    def __str__(self) -> str:
        return f"{self.kind} {self.name} ({self.input})"
