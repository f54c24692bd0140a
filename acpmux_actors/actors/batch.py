"""What one step has decided: writes to commit, and outputs that leave only afterwards."""

from collections.abc import Callable
from typing import NamedTuple

from acpmux_actors.core.mail import PromptResult
from acpmux_actors.core.state import SessionState
from acpmux_actors.core.vocabulary import Json
from acpmux_actors.protocol.events import Entry
from acpmux_actors.protocol.frames import ToHost
from acpmux_actors.store.changes import Changes


class Logged(NamedTuple):
    session: SessionState
    entry: Entry


class Answer(NamedTuple):
    ticket: str
    result: object


class PromptEnded(NamedTuple):
    session_id: str
    prompt_id: str
    result: PromptResult


class Alarm(NamedTuple):
    at: int


class Notify(NamedTuple):
    event: Json


class Send(NamedTuple):
    link: str
    frame: ToHost
    secret: bool = False  # kept in memory only


Output = Logged | Answer | PromptEnded | Alarm | Notify


class Batch(Changes):
    def __init__(self) -> None:
        super().__init__()
        self.outputs: list[Output] = []
        self.sends: list[Send] = []
        self.afterwards: list[Callable[[], object]] = []  # the engine's, once the outputs have left
        self.undo: list[Callable[[], object]] = []  # of changes to what only memory holds, if it is dropped
        self.is_last = False  # later inputs must see this batch in the archive, so it takes no more
