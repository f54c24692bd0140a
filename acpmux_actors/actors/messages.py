"""The messages of the core actors. One that has an `asker` is answered, if only by a refusal."""

from typing import Literal

from msgspec import Struct

from acpmux_actors.actors.caller import Caller
from acpmux_actors.core.mail import Asker, Mail
from acpmux_actors.core.state import KeptWorktree, Pause, SessionState, Standing
from acpmux_actors.core.usage import Cost, Tokens
from acpmux_actors.core.vocabulary import Json, PauseCause, Policy, WaitReason
from acpmux_actors.protocol.frames import FromHost

TIMER = "timer"
IDLE_AGENTS = "idle"
PRICES = "prices"
JOBS = "jobs"
TREE = "tree:"  # followed by the root's id; a session's address is its own id


class Message(Struct, frozen=True):
    pass


class Wakeup(Message, frozen=True):
    """From the TimerActor, to whoever armed it."""


class ClockJumped(Message, frozen=True):
    """To the TimerActor, and from there to each live session but those in `skip`."""

    ms: int
    skip: frozenset[str] = frozenset()


class Configure(Message, frozen=True):
    """To a Session or a TreeCapacity: new values for fields of its record."""

    values: dict[str, object]


# To a Session


class Deliver(Message, frozen=True):
    mail: Mail
    asker: Asker | None = None  # gets the receipt
    sender: Caller | None = None  # the session whose tree's loop guard counts it


class AnswerOpenPrompts(Message, frozen=True):
    error: str


class Acknowledge(Message, frozen=True):
    prompt_id: str
    asker: Asker | None = None
    duplicate: bool = False


class SendNow(Message, frozen=True):
    prompt_id: str


class Unqueue(Message, frozen=True):
    prompt_id: str
    by_agent: str | None


class ParentMailed(Message, frozen=True):
    """The parent has accepted a message from this session that wakes it."""


class Admitted(Message, frozen=True):
    """The tree lets the session run a turn."""


class HostSaid(Message, frozen=True):
    frame: FromHost


class LinkChanged(Message, frozen=True):
    """`lost`: the host is a new process, so the agents of the old one are gone."""

    link: str
    change: Literal["up", "down", "lost"]
    detail: str = ""  # why a dial failed
    has_answered: bool = False  # a host has, the old one or a new one
    is_for_good: bool = False  # its machine has gone


class Adopt(Message, frozen=True):
    """A new daemon has started."""


class Fault(Message, frozen=True):
    """An input for this session could not be handled."""

    detail: str
    frame: FromHost | None = None


class Answered(Message, frozen=True):
    """The result of one of this session's tool calls."""

    ticket: str
    result: object


class BeginWait(Message, frozen=True):
    timeout_ms: int
    asker: Asker


class EndWaits(Message, frozen=True):
    reason: WaitReason


class Prepare(Message, frozen=True):
    pass


class Create(Message, frozen=True):
    """To the parent. A root has none, so the daemon drafts it from the same order."""

    id: str
    asker: Asker
    by_agent: bool
    name: str | None = None
    harness: str | None = None
    model: str | None = None
    cwd: str | None = None
    host: str | None = None
    worktree: bool | None = None
    with_changes: bool | None = None
    coordinator: bool = False
    effort: str | None = None
    mode: str | None = None
    first_mail: Mail | None = None
    fork_of: str | None = None


class Abandon(Message, frozen=True):
    """Nobody wants this session in preparation any more. It goes by way of the tree, as Admit does."""

    id: str


class Remove(Message, frozen=True, tag=True):
    asker: Asker | None = None  # None if it is an ancestor that was asked


class ChildRemoved(Message, frozen=True):
    kept: list[KeptWorktree]


class SubtreeRemoved(Message, frozen=True):
    """From the session itself, so that it comes after every ChildRemoved."""


class Cancel(Message, frozen=True, tag=True):
    """Ends the running turn, and pauses."""

    pause: Pause
    tree: bool = False


class PauseTree(Message, frozen=True, tag=True):
    """To a root, which passes it on. Running turns finish, unless it `cuts_turns`."""

    pause: Pause
    cuts_turns: bool = False


class Resume(Message, frozen=True):
    tree: bool = False


class DoubtLogin(Message, frozen=True):
    session_id: str


class TrustLogin(Message, frozen=True):
    session_id: str | None = None  # None is every session


class Lift(Message, frozen=True, tag=True):
    """Lifts a pause that has this act and this cause. None is any."""

    act: str | None = None
    cause: PauseCause | None = None


class Interrupt(Message, frozen=True, tag=True):
    pass


class Decide(Message, frozen=True):
    permission_id: str
    option_id: str | None
    asker: Asker | None = None  # who hears of a refusal


class WatchLimit(Message, frozen=True):
    until: int


class LimitOver(Message, frozen=True):
    is_own: bool  # of its own harness


class RulesChanged(Message, frozen=True):
    pass


class SetPolicy(Message, frozen=True, tag=True):
    policy: Policy


class Choose(Message, frozen=True):
    """A mode, a model or another config option."""

    key: str
    value: str | bool
    asker: Asker


class Log(Message, frozen=True):
    kind: str
    msg: object


# A broadcast stores these, so their names and fields are part of the stored format.
ToSubtree = Cancel | PauseTree | Lift | Interrupt | SetPolicy | Remove


# To a TreeCapacity


class Admit(Message, frozen=True):
    state: SessionState
    worktree: bool | None
    asker: Asker


class Stands(Message, frozen=True):
    standing: Standing


class HelperStands(Message, frozen=True):
    """From an actor that has work for the tree, such as its task board. The tree keeps it in its record."""

    address: str
    standing: Standing


class Consult(Message, frozen=True):
    """From a helper that wants an AtRest."""


class Changed(Message, frozen=True):
    """Something that the tree's helpers go by has changed, such as a pause."""


class Review(Message, frozen=True):
    pass


class TokensUsed(Message, frozen=True):
    tokens: int
    kinds: Tokens


class Spent(Message, frozen=True):
    """How a session's cost has changed. It falls when a report replaces a higher estimate."""

    change: Cost


class WantPrices(Message, frozen=True):
    model: str
    session_id: str


class Priced(Message, frozen=True):
    pass


class SlotUnused(Message, frozen=True):
    """The turn that it was given for does not count."""


class MessageSent(Message, frozen=True):
    pass


class Progress(Message, frozen=True):
    """An agent did something other than pass mail."""


class PersonActed(Message, frozen=True):
    pass


class WaitedInVain(Message, frozen=True):
    id: str


class RenewBudget(Message, frozen=True):
    pass


class Watch(Message, frozen=True):
    """Wait until a session, or its whole subtree, is not at work."""

    name: str
    tree: bool
    until: int | None  # as `Runtime.awake`
    until_person: bool
    waiter: str | None  # the name of the agent that waits
    asker: Asker


class Unwatch(Message, frozen=True):
    ticket: str


# From a TreeCapacity to its helpers


class AtRest(Message, frozen=True):
    """Nothing is half done, and no slot has been given out yet. It comes again after any change."""

    rested: list[str]  # the sessions that have stopped being at work
    has_changed: bool
    is_quiet: bool


class SlotFree(Message, frozen=True):
    pass


# To the TimerActor


class Arm(Message, frozen=True):
    """Replaces the owner's wakeup."""

    owner: str
    at: int | None


class Tick(Message, frozen=True):
    skip: frozenset[str] = frozenset()  # owners that cannot handle their wakeup


# To IdleAgents


class Idle(Message, frozen=True):
    id: str
    is_idle: bool


class Park(Message, frozen=True):
    """Stop the process if it is idle, and keep the session. With `or_later`, as soon as it is idle."""

    or_later: bool = False


# Answers


class Born(Message, frozen=True):
    id: str
    result: Json


class WatchEnded(Message, frozen=True):
    cause: Literal["quiet", "timeout", "needs_person", "capacity"]
    needing: Standing | None = None  # who needs the person
