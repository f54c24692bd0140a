"""The parameters and results of the methods for sessions and their mail. A feature has its own."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, field

from acpmux_actors.core.settings import Command
from acpmux_actors.core.state import KeptWorktree
from acpmux_actors.core.vocabulary import (
    Count,
    Delivery,
    Dollars,
    Json,
    Outcome,
    PauseCause,
    Policy,
    Positive,
    Status,
    TaskState,
)
from acpmux_actors.core.work import Changes

Umask = Annotated[int, Meta(ge=0, le=0o777)]
Label = Annotated[
    str, Meta(min_length=1, max_length=256, pattern=r"^[^\x00-\x1f\x7f-\x9f\u2028\u2029]*$(?!\n)")
]


class Open(Struct, rename="camel", kw_only=True):
    """ACP's own objects may carry fields that are unknown here."""


class Strict(Struct, rename="camel", kw_only=True, forbid_unknown_fields=True):
    """In acpmux's objects an unknown field is a mistake, and ignoring it could lift a limit."""


class Nothing(Open):
    pass


# ACP methods


class CallerSession(Open):
    session_id: str = ""
    token: str = ""


class InitializeOptions(Strict):
    """A tree that has lost its environment takes `env` and `umask` when this client sends or resumes."""

    caller_session: CallerSession | None = None
    env: dict[str, str] | None = None
    umask: Umask | None = None


class InitializeMeta(Open):
    acpmux: InitializeOptions = field(default_factory=InitializeOptions)


class Initialize(Open):
    protocol_version: int = 1
    meta: InitializeMeta | None = field(default=None, name="_meta")


class SessionOptions(Strict):
    name: str | None = None
    harness: str | None = None
    model: str | None = None
    effort: str | None = None
    mode: str | None = None
    policy: Policy | None = None
    capacity: Positive | None = None
    coordinator: bool = False
    parent: str | None = None
    worktree: bool | None = None
    worktrees: bool = False
    with_changes: bool | None = None
    shared: bool = False
    check: Command | None = None
    setup: Command | None = None
    allow: list[Command] = []
    deny: list[Command] = []
    fallback: str | None = None
    writable: list[Annotated[str, Meta(pattern=r"^/[^\x00]*$")]] = []
    host: str | None = None
    task_hosts: list[str] = []
    max_turns: Positive | None = None
    max_tokens: Positive | None = None
    max_cost: Dollars | None = None
    env: dict[str, str] | None = None
    umask: Umask | None = None


TREE_OPTIONS = (
    "capacity",
    "policy",
    "max_turns",
    "max_tokens",
    "max_cost",
    "worktrees",
    "shared",
    "check",
    "setup",
    "fallback",
    "allow",
    "deny",
    "writable",
    "task_hosts",
)  # a root's alone


class SessionMeta(Open):
    acpmux: SessionOptions = field(default_factory=SessionOptions)


class NewSession(Open):
    """Only a child may leave `cwd` out. It then works in its parent's directory."""

    cwd: str | None = None
    mcp_servers: list[Json] = []
    meta: SessionMeta | None = field(default=None, name="_meta")


class OpenSession(Open):
    session_id: str
    mcp_servers: list[Json] = []
    meta: SessionMeta | None = field(default=None, name="_meta")


class AcpSession(Open):
    session_id: str


class ListSessions(Open):
    cwd: str | None = None
    cursor: str | None = None


class PromptOptions(Strict):
    steer: bool | None = None
    steer_only: bool = False
    interrupt: bool = False
    wake: bool = True
    prompt_id: Label | None = None
    from_agent: Label | None = None
    attach: bool = True


class PromptMeta(Open):
    acpmux: PromptOptions = field(default_factory=PromptOptions)
    steering: Json | None = None


class Prompt(Open):
    session_id: str
    prompt: Annotated[list[Json], Meta(min_length=1)]
    meta: PromptMeta | None = field(default=None, name="_meta")


class SetMode(Open):
    session_id: str
    mode_id: str


class SetConfigOption(Open):
    session_id: str
    config_id: str
    value: str | bool


# _acpmux methods


class Target(Strict):
    session_id: str


class Subtree(Target):
    tree: bool = False


class InfoOf(Target):
    """`queue: false` leaves the list of waiting mail empty, which is quicker for a full mailbox."""

    queue: bool = True


class Sessions(Strict):
    """With `sessionId`: only that session and its descendants."""

    session_id: str | None = None


class Events(Target):
    """`last` starts that many events before the end, in place of `afterSeq`."""

    after_seq: Count = 0
    limit: Positive = 1000
    kinds: list[str] | None = None
    last: Count | None = None


class Attach(Subtree):
    """Without `afterSeq`, only new events. `tree` adds the new events of every descendant."""

    after_seq: Count | None = None


class Wait(Subtree):
    """With `untilPerson`, a request or question that a turn waits for also ends the wait."""

    timeout_ms: Count | None = None
    until_person: bool = False


class QueueItem(Target):
    prompt_id: str


class QueueEdit(QueueItem):
    op: Literal["send_now"]


class PermissionRespond(Target):
    """`tree` adds the rules that allow this command and its like. `reason` goes to the agent as mail."""

    permission_id: str
    option_id: str
    tree: bool = False
    reason: str | None = None


class StopDaemon(Strict):
    keep_agents: bool = False


# Results and notifications


class TokenKinds(Open):
    """They add up to less than `tokens` if an agent gave only a total for some turn."""

    input: int  # neither read from a cache nor written to one
    output: int
    cache_read: int
    cache_write: int


class Usage(Open):
    """What is unknown is null."""

    turns: int = 0
    tokens: int | None = None
    token_kinds: TokenKinds | None = None
    cost: float | None = None  # in US dollars
    cost_is_estimate: bool = False  # in part or whole
    cost_is_partial: bool = False  # it lacks some turns or sessions
    context_used: int | None = None  # this and the next are in tokens, and only one session's
    context_size: int | None = None


class Limit(Open):
    """A usage limit that holds some work back."""

    harness: str
    until: int


class Budget(Open):
    turns: int | None
    tokens: int | None
    cost: float | None = None


class TreeSettings(Open):
    capacity: int
    budget: Budget
    spent: Usage
    worktrees: bool
    shared: bool = False
    check: str | None = None
    fallback: str | None = None
    total_cost: float | None = None  # `spent` starts again with a renewed budget, and this does not
    has_work: bool = False  # tasks or a result branch, which `_acpmux/tasks` gives


class RunningTurn(Open):
    turn_id: str
    started_at: int


class RunningTool(Open):
    title: str
    since: int


class Summary(Open):
    session_id: str
    name: str
    parent: str | None  # its name
    harness: str
    model: str | None
    cwd: str
    policy: Policy
    status: Status
    paused: str | None
    queued: int
    held: int  # how much of `queued` the turn cap holds
    turn_count: int
    last_seq: int
    last_outcome: Outcome | None
    last_error: str | None
    last_line: str
    last_output_at: int | None
    retry_at: int | None
    usage: Usage
    branch: str | None
    host: str | None
    turn: RunningTurn | None
    coordinator: bool
    turn_cap_ms: int | None
    effective_turn_cap_ms: int | None
    turn_cap_noticed: str | None
    holds_slot: bool
    waiting_since: int | None  # for a slot
    tools_connected: bool | None  # null until a turn has shown either
    created_at: int
    tree: TreeSettings | None  # on a root
    pause_cause: PauseCause | None = None
    failure: str | None = None  # why its last turn failed, if no retry follows
    changes: Changes | None = None  # in its worktree, when its last turn ended
    limit: Limit | None = None  # that it waits for
    first_line: str = ""  # of the message that `last_line` is of, leaving out titles and code fences
    tool: RunningTool | None = None  # the oldest of its turn's unfinished calls
    stalled: bool = False  # its turn has been silent for `stallMs`
    questions: int = 0  # that are open
    mode: str | None = None  # this, `effort` and `model` are those in use, if its agent tells
    effort: str | None = None
    worked_ms: int = 0  # in the turns that have ended
    notes: list[str] = []  # what whoever creates it must know


class QueuedMail(Open):
    prompt_id: str
    from_agent: str | None
    kind: str | None
    at: int
    wake: bool
    held: bool
    size: int
    text: str  # its first 200 characters


class Info(Summary, kw_only=True):
    queue: list[QueuedMail]
    pid: int | None
    steers: bool | None
    commands_seq: int | None = None  # of the event with its agent's latest slash commands


class SessionList(Open):
    sessions: list[Summary]


class DaemonStatus(Open):
    pid: int
    host_pid: int | None
    socket: str
    version: str
    notify_problem: str | None = None  # why `notifyCommand` does not work


class Event(Open):
    """See `events.py` for each kind's `msg`."""

    session_id: str
    seq: int
    at: int
    kind: str
    msg: Any


class EventPage(Open):
    events: list[Event]
    has_more: bool
    last_seq: int  # of the whole log


class Attached(Open):
    session_id: str
    last_seq: int


class Failed(Open):
    name: str
    reason: str


class Obstacle(Open, omit_defaults=True):
    """What keeps a tree's work from being done."""

    kind: Literal["task", "pause", "landing", "sent_back", "check", "lost_tests", "not_handed_in"]
    task: str | None = None


class Waited(Open):
    """`capacity` only answers an agent, whose wait would keep the slot that others need."""

    state: Literal["done", "failed", "paused", "timeout", "needs_person", "capacity"]
    reason: str | None
    text: str
    usage: Usage
    failed: list[Failed] = []  # the descendants whose last turn failed
    tasks: dict[TaskState, list[str]] = {}
    unlanded: dict[str, list[str]] = {}  # by session: its first few files
    branch: str | None = None  # the result
    obstacle: Obstacle | None = None


class LastReply(Open):
    session_id: str
    turn_id: str | None
    outcome: Outcome | None
    text: str


class Receipt(Open, omit_defaults=True):
    session_id: str
    prompt_id: str
    delivery: Delivery
    duplicate: bool = False


class PendingPermission(Open):
    session_id: str
    name: str
    permission_id: str
    tool_call: Json
    options: list[Json]
    at: int
    command: str | None = None  # the shell command line that it would run
    directory: str | None = None  # in which it would, if that is known and not the session's
    always: str | None = None  # the option that allows its like too, and changes no mode
    rules: list[str] | None = None  # what answering it with `tree` would add; null if no rule can allow it


class Removed(Open):
    removed: bool


class Ok(Open):
    ok: bool = True


class Responded(Ok, kw_only=True):
    rules: list[str] = []  # those that were added


class SessionsRemoved(Ok, kw_only=True):
    kept: list[KeptWorktree]


class Stopped(Ok, kw_only=True):
    paused: list[str]  # the roots
    unreachable: dict[str, list[str]]  # by host: the sessions whose agents could not be ended


class Gone(Open):
    session_id: str


# ACP's methods, which the editor bridge serves too.
METHODS: dict[str, tuple[type[Struct], Any]] = {
    "initialize": (Initialize, Json),
    "session/new": (NewSession, Json),
    **dict.fromkeys(("session/load", "session/resume", "session/fork"), (OpenSession, Json)),
    "session/list": (ListSessions, Json),
    **dict.fromkeys(("session/prompt", "_session/steering"), (Prompt, Json)),
    **dict.fromkeys(("session/cancel", "session/close", "session/delete"), (AcpSession, Json)),
    "session/set_mode": (SetMode, Json),
    "session/set_config_option": (SetConfigOption, Json),
}


# A feature may add its own.
class Closing(Open):
    """The daemon closes this connection. Of the requests with no answer, only these have had any effect."""

    begun: list[Any]  # their ids


NOTIFICATIONS: dict[str, type[Struct]] = {
    "_acpmux/prompt_accepted": Receipt,
    "_acpmux/event": Event,  # after attach
    "_acpmux/session_changed": Summary,  # this and the next after watch
    "_acpmux/session_removed": Gone,
    "_acpmux/closing": Closing,
}
