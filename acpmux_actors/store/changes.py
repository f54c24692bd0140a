"""The writes of one batch. Actors describe them here; `Store.commit` carries them out."""

from dataclasses import dataclass, field

from acpmux_actors.core.mail import Mail, PromptResult
from acpmux_actors.core.state import Announcement, Offer, SessionState, TreeState
from acpmux_actors.core.vocabulary import Json
from acpmux_actors.protocol.events import Entry


@dataclass(slots=True)
class LinkChange:
    run: str
    sent: int
    received: int
    acknowledged: int = 0
    is_new_run: bool = False
    outbox: list[tuple[int, bytes]] = field(default_factory=list)


class Changes:
    """In each dict, None deletes the row. Sessions are named by number, and mail by `records.key`."""

    def __init__(self) -> None:
        self.sessions: dict[str, SessionState] = {}
        self.relisted: set[str] = set()  # sessions that are new, newly published, or changed `is_live`
        self.removed: list[SessionState] = []
        self.trees: dict[str, TreeState] = {}
        self.mail: dict[int, Mail | None] = {}
        self.bodies: dict[int, list[Json]] = {}
        self.results: dict[tuple[int, str], PromptResult] = {}
        self.events: dict[int, list[Entry]] = {}
        self.options: dict[int, Json] = {}
        self.announcements: dict[int, Announcement | None] = {}
        self.offers: dict[str, Offer | None] = {}
        self.links: dict[str, LinkChange] = {}
        self.durable = False  # whether to fsync

    def __bool__(self) -> bool:
        return any((self.sessions, self.removed, self.trees, self.announcements, self.offers, self.links))
