"""What one step has decided, beside its writes: the outputs that leave once those are committed."""

from collections.abc import Callable

from msgspec import Struct

from acpmux_actors.actors.caller import Caller
from acpmux_actors.core.mail import PromptResult
from acpmux_actors.core.state import SessionState
from acpmux_actors.core.vocabulary import Json
from acpmux_actors.protocol.events import Entry
from acpmux_actors.protocol.frames import ToHost
from acpmux_actors.store.store import LinkChange


class Logged(Struct, frozen=True):
    session: SessionState
    entry: Entry


class Answer(Struct):
    ticket: str
    result: object


class PromptEnded(Struct, frozen=True):
    session_id: str
    prompt_id: str
    result: PromptResult


class Alarm(Struct, frozen=True):
    at: int


class Notify(Struct, frozen=True):
    event: Json


class AtWork(Struct, frozen=True):
    """Whether anything in a tree can go on without the person."""

    root_id: str
    is_at_work: bool


class Send(Struct, frozen=True):
    link: str
    frame: ToHost
    secret: bool = False  # kept in memory only


class News(Struct, frozen=True):
    """A notification for the clients that watch, in the form that each may see."""

    method: str
    read: Callable[[Caller], object]


class AwaitsPrompt(Struct, frozen=True):
    """From this place among the outputs, and no earlier, a call hears how its prompt ends."""

    ticket: str


Output = Logged | Answer | AwaitsPrompt | PromptEnded | Alarm | Notify | News | AtWork


class Batch:
    def __init__(self) -> None:
        self.durable = False  # whether to fsync
        self.outputs: list[Output] = []
        self.sends: list[Send] = []
        self.links: dict[str, LinkChange] = {}
        self.sessions: dict[str, SessionState] = {}  # those that changed
        self.trees: set[str] = set()  # likewise, by root
        self.removed: list[SessionState] = []
        self.afterwards: list[Callable[[], object]] = []  # the engine's, once the outputs have left
        self.undo: list[Callable[[], object]] = []  # of changes to what only memory holds, if it is dropped
