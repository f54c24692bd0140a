"""What is known about a swarm from outside the daemon: from its agents, its clients and its log."""

from dataclasses import dataclass, field
from typing import Generic, Literal, TypeVar

from acpmux_actors.core.names import branch_for
from acpmux_actors.core.vocabulary import Json
from acpmux_actors.harness.simulation.work_facts import WorkFacts
from acpmux_actors.harness.virtual.world import World

T = TypeVar("T")

COORDINATOR_CAP_MS = 20 * 60_000
NO_CAP = float("inf")
PATIENCE_MS = 10_000  # for a steer's answer, or for more of the work that a steer began
CANCELLED_PATIENCE_MS = 2_000


class Setting(Generic[T]):
    """The values that may be in force. One that the person has asked for may be, until the answer comes."""

    def __init__(self, value: T) -> None:
        self.possible = [value]
        self._ruled_out = 0

    def ask(self, value: T) -> int:
        self.possible.append(value)
        return self._ruled_out + len(self.possible) - 1

    def confirm(self, number: int) -> None:
        del self.possible[: max(0, number - self._ruled_out)]
        self._ruled_out = max(number, self._ruled_out)


@dataclass(eq=False)
class SessionFacts:
    name: str
    id: str
    parent: "SessionFacts | None"
    host: str | None
    capacity: Setting[int] | None = None  # on a root
    own_cap: Setting[int | None] = field(default_factory=lambda: Setting(None))
    coordinator: Setting[bool] = field(default_factory=lambda: Setting(False))

    # From the log
    holds_slot: bool = False
    has_used_slot: bool = False  # the turn for which it was taken has settled
    paused: bool = False
    is_over_budget: bool = False  # that is why it is paused
    failed_at: int | None = None  # until it starts again
    last_seq: int = 0
    turn: "TurnFacts | None" = None  # the latest
    noticed: list["TurnFacts"] = field(default_factory=list)  # those that were sent a notice
    mail: dict[str, "MailItem"] = field(default_factory=dict)  # by promptId
    waiting: dict[str, "MailItem"] = field(default_factory=dict)
    unseen: list["LoggedDelivery"] = field(default_factory=list)

    # From its agent, and from those who act on it
    agent_turn: "AgentTurn | None" = None  # while the agent is at work
    struck: bool = False  # its latest process has exited, or was killed alone or with its host
    doomed: bool = False  # the person has asked for its removal
    was_interrupted: bool = False  # ever, by mail or by an ancestor
    interrupts: int = 0  # calls to InterruptAgent that may not have been carried out yet

    @property
    def root(self) -> "SessionFacts":
        return self.parent.root if self.parent else self

    @property
    def is_doomed(self) -> bool:
        return self.doomed or bool(self.parent and self.parent.is_doomed)

    @property
    def in_turn(self) -> bool:
        return bool(self.turn and not self.turn.outcome)

    @property
    def branch(self) -> str:
        """If it has a worktree of its own."""
        return branch_for(self.name, self.id)

    @property
    def may_be_stopped(self) -> bool:
        return self.paused or self.is_doomed or self.was_interrupted

    def interrupted(self) -> None:
        """From above. The messages that it has been sent no longer start a turn."""
        self.was_interrupted = True
        for item in self.mail.values():
            item.wakes &= not item.kind.endswith("message")

    def was_cancelled_in(self, item: "MailItem") -> bool:
        """Whether it began the running turn, which somebody may have cancelled."""
        first = item.deliveries[-1] if item.deliveries else None
        return self.may_be_stopped and bool(first and first.turn is self.turn and not first.steered)

    @property
    def caps(self) -> list[float]:
        """Each turn cap that may be in force."""
        defaults = [COORDINATOR_CAP_MS if marked else NO_CAP for marked in self.coordinator.possible]
        own = self.own_cap.possible
        return [cap or NO_CAP for cap in own if cap is not None] + (defaults if None in own else [])


@dataclass(eq=False)
class TurnFacts:
    """A turn as the log tells it."""

    session: SessionFacts
    id: str
    started_at: int
    ended_at: int = 0
    outcome: str | None = None
    was_cut: bool = False  # it settled with its process dead, its link down or an actor raising
    deliveries: list["LoggedDelivery"] = field(default_factory=list)
    agent_turns: list["AgentTurn"] = field(default_factory=list)
    reports: list["MailItem"] = field(default_factory=list)
    output: dict[int, str] = field(default_factory=dict)  # by seq
    has_dropped_call: bool = False
    may_be_cancelled: bool = False  # its session was paused in it
    is_for_task: bool = False  # that was open when it began
    finish: str | None = None  # the summary, if its agent has handed its work in
    notices_sent: int = 0
    notices_seen: int = 0

    @property
    def answered_at(self) -> int | None:
        return self.agent_turns[0].ended_at if self.agent_turns else None

    @property
    def was_waited_out(self) -> bool:
        """The agent had answered the prompt, and the daemon then waited as long as it must for more."""
        patience = CANCELLED_PATIENCE_MS if self.outcome == "interrupted" else PATIENCE_MS
        return self.answered_at is not None and self.ended_at - self.answered_at >= patience

    def __str__(self) -> str:
        return f"{self.id} of {self.session.name}"


@dataclass(eq=False)
class AgentTurn:
    """A turn as the agent lived it. A steer that is answered `startedNewTurn` adds one to the same turn."""

    session: SessionFacts
    turn: TurnFacts | None
    via: str
    cwd: str = ""  # once its script has begun
    ended_at: int | None = None
    ending: Json | None = None  # None if its process ended first


@dataclass(eq=False)
class MailItem:
    """One item of mail. The texts that the person and the agents write are all different."""

    number: int  # in the order of sending
    kind: str  # as the agent reads it: "person", "message", "report" and so on
    sender: str | None
    recipient: str | None  # None for an offer, whose session does not exist yet
    text: str
    wakes: bool = True
    interrupts: bool = False
    steer_only: bool = False
    is_pipelined: bool = False  # sent with earlier mail unanswered, so its place is that of its receipt
    is_brief: bool = False  # of a task: the daemon sends it, in its adder's name
    sent_now: bool = False  # the person has asked for that
    recalled: bool = False  # likewise, for its removal
    receipt: str | None = None
    refusal: str | None = None
    results: list[Json] = field(default_factory=list)  # one for each time that its promptId was sent
    state: Literal["unlogged", "waiting", "in turn", "done", "removed"] = "unlogged"
    deliveries: list["LoggedDelivery"] = field(default_factory=list)
    sightings: list["Sighting"] = field(default_factory=list)

    @property
    def from_agent(self) -> bool:
        return self.kind in ("message", "outside message", "report", "task summary")

    @property
    def may_jump(self) -> bool:
        return self.interrupts or self.sent_now or self.is_brief

    def __str__(self) -> str:
        kind = "the person's mail" if self.kind == "person" else self.kind
        return f"{kind} {self.text[:60]!r}{f' from {self.sender}' if self.sender else ''} to {self.recipient}"


@dataclass(eq=False)
class LoggedDelivery:
    """The log says that an item went to the agent."""

    item: MailItem
    turn: TurnFacts
    at: int
    steered: bool
    labelled: bool


@dataclass(eq=False)
class Sighting:
    """The agent saw an item. What it saw matches no delivery, or no item, only if something is wrong."""

    session: SessionFacts
    item: MailItem | None
    delivery: LoggedDelivery | None
    mail: Json  # the entry in the journal


class Facts:
    """All that a check may read."""

    def __init__(self, world: World) -> None:
        self.world = world
        self.sessions: dict[str, SessionFacts] = {}  # by name, until they are removed
        self.work = WorkFacts()
        self.turns: dict[str, TurnFacts] = {}
        self.limited_until: dict[str | None, float] = {}  # by host: how long a usage limit may hold
        self.events: set[tuple[str, int]] = set()  # each that was ever committed: session id and seq

    def has_broadcast(self, root: SessionFacts) -> bool:
        """The one thing that is asked of the daemon itself, since no log shows it."""
        return bool(self.world.daemon and root.id in self.world.daemon.engine.runtime.broadcasts.under_way)
