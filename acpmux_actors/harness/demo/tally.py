"""What a tree's event log adds up to. Nothing here knows what the scripts meant to do."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from acpmux_actors.client.results import Event
from acpmux_actors.core.vocabulary import Json


class TalliedMail(NamedTuple):
    prompt_id: str
    kind: str  # of its provenance
    sender: str | None
    text: str
    at: int
    steered: bool


@dataclass
class RootTurn:
    started_at: int
    cap_ms: int | None
    ended_at: int | None = None
    mail: list[TalliedMail] = field(default_factory=list)
    held: list[str] = field(default_factory=list)  # the promptIds that still waited when it ended

    def got(self, *kinds: str) -> list[TalliedMail]:
        return [each for each in self.mail if each.kind in kinds]


MESSAGE, REPORT, NOTICE = "subsession_message", "lane_report", "turn_cap"


class DemoTally:
    """Takes events in the order of their times."""

    def __init__(self) -> None:
        self.began = self.now = 0
        self.events = 0
        self.root = ""
        self.capacity = 0
        self.names: dict[str, str] = {}  # by session id
        self.holders: set[str] = set()
        self.waited = 0  # turns that had to wait for a slot
        self.turns: list[RootTurn] = []
        self.sent: defaultdict[str, list[str]] = defaultdict(list)  # to the root, by each sender's own log
        self.settled: Counter[str] = Counter()  # each lane's turns
        self.reported: Counter[str] = Counter()  # and the reports of them
        self._mailboxes: defaultdict[str, dict[str, None]] = defaultdict(dict)
        self._peak = 0

    @property
    def lanes(self) -> list[str]:
        return [name for name in self.names.values() if name != self.root]

    @property
    def peak(self) -> int:
        """The most slots in use at once."""
        return max(self._peak, len(self.holders))

    @property
    def waiting(self) -> list[str]:
        """The lanes that have mail and no slot."""
        return [name for name in self.lanes if self._mailboxes[name] and name not in self.holders]

    @property
    def unread(self) -> int:
        """In the root's mailbox."""
        return len(self._mailboxes[self.root])

    @property
    def capped(self) -> RootTurn | None:
        """The first of the root's turns that got a notice."""
        return next((turn for turn in self.turns if turn.got(NOTICE)), None)

    @property
    def after_capped(self) -> RootTurn | None:
        return next((turn for before, turn in pairwise(self.turns) if before is self.capped), None)

    def got(self, *kinds: str) -> list[TalliedMail]:
        return [each for turn in self.turns for each in turn.got(*kinds)]

    def take(self, event: Event) -> None:
        kind, msg = event.kind, event.msg
        if event.at != self.now:  # within one commit, the logs of two sessions have no order
            self._peak, self.now, self.began = self.peak, event.at, self.began or event.at
        self.events += 1
        if kind == "created":
            self.names[event.session_id] = msg.name
            self.root = self.root or msg.name
        name = self.names[event.session_id]
        source = msg.get("_meta", {}).get("provenance", {}) if kind in ("queued", "user_message") else {}
        match kind:
            case "capacity_set":
                self.capacity = msg.capacity
            case "slot_taken":
                self.holders.add(name)
                self.waited += self.settled[name] > 0 and msg.waited_since < event.at
            case "slot_released":
                self.holders.discard(name)
            case "queued" | "steer_withdrawn":
                self._mailboxes[name][msg.prompt_id] = None
                if source.get("kind") == REPORT and source.get("outcome"):
                    self.reported[source["from"]] += 1
            case "user_message":
                self._mailboxes[name].pop(msg.prompt_id, None)
            case "turn_result" if name != self.root:
                self.settled[name] += 1
            case "session_update" if (arguments := msg.get("rawInput", {})).get("target") == self.root:
                self.sent[name].append(arguments.message)
        if name == self.root:
            self._follow_root(event, source)

    def _follow_root(self, event: Event, source: Json) -> None:
        msg = event.msg
        match event.kind:
            case "turn_started":
                self.turns.append(RootTurn(event.at, msg.get("capMs")))
            case "user_message":
                kind, steered = source.get("kind", "person"), msg.get("steer", False)
                mail = TalliedMail(msg.prompt_id, kind, source.get("from"), msg.text, event.at, steered)
                self.turns[-1].mail.append(mail)
            case "steer_withdrawn":
                self.turns[-1].mail = [
                    each for each in self.turns[-1].mail if each.prompt_id != msg.prompt_id
                ]
            case "turn_result":
                self.turns[-1].ended_at, self.turns[-1].held = event.at, list(self._mailboxes[self.root])
