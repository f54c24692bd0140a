"""The records of a session and of a tree."""

from typing import Literal

from msgspec import Struct, field

from acpmux_actors.core.mail import Asker, Mail
from acpmux_actors.core.meter import Meter
from acpmux_actors.core.money import DIGITS
from acpmux_actors.core.process import ProcessState
from acpmux_actors.core.questions import Question
from acpmux_actors.core.retry import Backoff
from acpmux_actors.core.turn import TurnState
from acpmux_actors.core.turn_cap import effective_cap_ms
from acpmux_actors.core.usage import Cost, Tokens
from acpmux_actors.core.vocabulary import Outcome, PauseCause, Policy, Status, Stored
from acpmux_actors.core.work import Work

CUT_SHORT = ("refusal", "max_tokens", "max_turn_requests")  # stop reasons that leave the work undone
LOCAL = ""  # the name of the link to this machine's host

Deadline = Literal[
    "cap",
    "stall",
    "cancel",
    "settle",
    "start",
    "idle",
    "retry",
    "limit",
    "late",
    "early",
    "progress",
    "wait",
    "worktree",
    "subtree",
    "host",
]


class LastTurn(Stored, kw_only=True):
    id: str
    outcome: Outcome
    stop_reason: str | None = None
    error: str | None = None
    text_from: int = 0  # its final message is in the events from this seq
    text_to: int = 0


class RunningCall(Stored):
    """The oldest of an agent's unfinished tool calls."""

    id: str
    title: str
    since: int


class ToolCall(Stored, kw_only=True):
    stream: str
    request_id: bytes  # JSON, as is the next
    progress_token: bytes | None = None
    started_at: int
    child: str | None = None  # Agent: the session in preparation
    wait_until: int | None = None  # WaitAgent


class Creation(Stored, kw_only=True):
    """A session in preparation: its name is reserved, and nobody can see it."""

    asker: Asker
    first_mail: Mail | None = None
    confined: bool = False  # an agent chose its directory
    fork_of: str | None = None
    offer: str | None = None


class KeptWorktree(Struct, frozen=True):
    name: str  # of the session
    branch: str
    path: str
    reason: str


class Removal(Stored, kw_only=True):
    askers: list[Asker]
    is_last: bool = False  # of its subtree
    awaits_host: bool = False  # for the removal of its worktree
    kept: list[KeptWorktree] = []  # in its whole subtree


class Pause(Struct, frozen=True):
    reason: str
    act: str  # shared by all the sessions that one act paused
    cause: PauseCause = "cancel"


class OpenedElsewhere(Stored):
    """The person has its conversation in the agent's own program, so no pause of it is lifted."""

    act: str  # of the pause that this caused, if there was none
    asker: Asker | None  # until its process has gone


class Standing(Struct, frozen=True):
    """All that a tree knows of one session, or of other work such as its check."""

    id: str
    name: str
    at_work: bool
    admitted: bool
    claim: tuple[int, int] | None
    in_wait: bool
    needs: str | None = None  # what the person is needed for
    is_persons_task: bool = False


class SessionState(Stored, kw_only=True):
    id: str
    number: int
    name: str
    root_id: str
    parent_id: str | None = None
    created_at: int
    imported_at: int = 0
    harness: str
    recognised: str | None = None  # the built-in harness that its agent turned out to be
    cwd: str  # as its host calls it
    host: str | None = None
    link: str = LOCAL
    within: list[str] = []  # the directories that the person chose for it and its ancestors
    branch: str | None = None
    work: Work | None = None
    left_out: list[str] = []  # the untracked files that its worktree did not get
    with_changes: bool | None = None  # whether its worktree, and its descendants', get uncommitted edits
    umask: int | None = None
    policy: Policy  # a copy of the root's
    choices: dict[str, str | bool] = {}  # mode, model and config options, set again in each new process
    in_use: dict[str, str] = {}  # its model, mode and effort, as its agent last gave them
    answers_offer: tuple[str, str] | None = None  # the offerer's id, and the title

    coordinator: bool = False
    turn_cap_ms: int | None = None
    turn_cap_noticed: str | None = None

    creation: Creation | None = None
    removal: Removal | None = None
    paused: Pause | None = None
    opened: OpenedElsewhere | None = None
    prompted_to: int = 0  # the person's prompts up to this id get their turns though the budget is used up
    backoff: Backoff = field(default_factory=Backoff)
    deadlines: dict[Deadline, int] = {}

    claim: tuple[int, int] | None = None  # its place in the line for a turn
    claimed_at: int = 0
    admitted: bool = False  # may run a turn; below the root, that is to hold a slot
    turn: TurnState | None = None
    last: LastTurn | None = None
    turn_count: int = 0
    worked_ms: int = 0  # in the turns that have ended
    tokens: int | None = None
    meter: Meter = field(default_factory=Meter)

    process: ProcessState | None = None
    conversation: str | None = None  # the agent's own id for it
    has_history: bool = False
    completed_at: int = 0  # the seq at which its last completed turn ended
    context_lost: bool = False  # until the parent has been told
    tools_connected: bool | None = None
    open_permissions: int = 0  # each has a row of its own
    questions: dict[str, Question] = {}
    answered: list[tuple[Question, str]] = []  # of forms that have other questions open
    calls: dict[str, ToolCall] = {}

    queued: int = 0
    queued_agent_mail: int = 0
    has_waking_mail: bool = False
    announced: int = 0
    is_briefed: bool = False
    briefed_as: str = ""  # of a fork: the session whose briefing is in the conversation that it copied
    context_tokens: int = 0  # how much of its context the last model call filled
    last_seq: int = 0
    last_output_at: int | None = None
    last_line: str = ""
    first_line: str = ""  # of the same message
    running_call: RunningCall | None = None
    text_from: int = 0  # where the message now being written starts
    calls_from: int = 0  # where the oldest of the agent's unfinished tool calls starts
    commands_at: int = 0  # where the agent last listed its slash commands
    spoke_late: bool = False
    noise_notes: int = 0  # logged since its last turn began
    refusals: int = 0  # turns in a row in which acpmux refused it something, and said why

    @property
    def cap_ms(self) -> int | None:
        return effective_cap_ms(self.turn_cap_ms, self.coordinator)

    def is_past_cap(self, now: int) -> bool:
        cap = self.cap_ms
        return cap is not None and self.turn is not None and now - self.turn.started_at >= cap

    def follow_clock(self, jump_ms: int) -> None:
        """Keeps each delay and each silence as long as it was. Only a retry's delay also passes in sleep."""
        for deadline in self.deadlines:
            self.deadlines[deadline] += min(0, jump_ms) if deadline in ("retry", "limit") else jump_ms
        if self.backoff.retry_at:
            self.backoff.retry_at += min(0, jump_ms)
        self.claimed_at += jump_ms
        if turn := self.turn:
            turn.started_at += jump_ms
            turn.active_at += jump_ms
            self.last_output_at = self.last_output_at and self.last_output_at + jump_ms
        for call in self.calls.values():
            call.started_at += jump_ms
            call.wait_until = call.wait_until and call.wait_until + jump_ms

    @property
    def is_stalled(self) -> bool:
        return bool(self.turn and self.turn.stalls and self.status == "running")

    @property
    def holds_slot(self) -> bool:
        return self.admitted and self.parent_id is not None

    @property
    def in_wait(self) -> bool:
        return bool(self.calls) and any(call.wait_until is not None for call in self.calls.values())

    @property
    def waits_for_person(self) -> bool:
        """Its agent can do nothing until then."""
        return bool(
            self.open_permissions or (self.questions and any(each.blocks for each in self.questions.values()))
        )

    @property
    def is_retrying(self) -> bool:
        backoff = self.backoff
        return bool(backoff.retry_at and not self.paused and (backoff.resume or self.has_waking_mail))

    @property
    def at_work(self) -> bool:
        is_in_git = self.work and self.work.is_pending and not self.paused
        is_pending = is_in_git or self.meter.unpriced
        return bool(self.admitted or self.claim or self.creation or self.is_retrying or is_pending)

    @property
    def needs_host(self) -> bool:
        has_job_there = self.host and self.work and self.work.job
        return bool(self.process or has_job_there or (self.removal and self.removal.awaits_host))

    @property
    def source(self) -> str:
        """Of a root: the person's directory from which its tree's worktrees are made."""
        return (self.work and self.work.source) or self.cwd

    @property
    def repository(self) -> str:
        """A directory of the repository that has its branch."""
        assert self.work
        return self.within[0] if self.within else self.work.source

    @property
    def is_mirrored(self) -> bool:
        """Its work lands from another machine, which has only the commits that it is sent."""
        return bool(self.host and self.work and self.work.lands)

    @property
    def failure(self) -> str | None:
        """Why its work is undone, if nothing is about to take it up again."""
        last = self.last
        if self.at_work:
            return None
        if self.backoff.start_error or not last:
            return self.backoff.start_error
        return last.error or (
            f"it stopped with {last.stop_reason}" if last.stop_reason in CUT_SHORT else None
        )

    @property
    def is_live(self) -> bool:
        """Whether a daemon must load it at start."""
        return bool(self.needs_host or self.deadlines or self.removal or self.questions or self.at_work)

    @property
    def status(self) -> Status:
        if self.process and not self.process.reachable:
            return "unreachable"
        if self.waits_for_person or (self.questions and not self.at_work):
            return "needs_person"
        if self.turn:
            return "waiting" if self.in_wait else "running"
        if self.admitted:
            return "starting"
        if self.claim:
            return "waits_for_slot"
        if self.work and self.work.is_pending and not self.paused:
            return "running"
        return "retrying" if self.is_retrying else "idle"

    @property
    def standing(self) -> Standing:
        needs = None
        if self.waits_for_person:
            needs = f"{self.name} asks {'for a permission' if self.open_permissions else 'a question'}"
        is_persons = bool(self.work and self.work.is_persons_task)
        return Standing(
            self.id, self.name, self.at_work, self.admitted, self.claim, self.in_wait, needs, is_persons
        )


class TreeState(Stored, kw_only=True):
    root_id: str
    capacity: int
    worktrees: bool = False  # so the work of its tasks lands
    check: str | None = None
    setup: list[str] | None = None  # in place of `worktreeSetup`
    fallback: str | None = None  # the harness for its tasks while their own has a usage limit
    task_hosts: list[str] = []  # over which its tasks are spread
    writable: list[str] = []  # what the person added to its sandbox
    is_copy: bool = False  # a fork or an accepted offer
    harnesses: list[str] = []  # those that were installed when it was made
    helpers: list[str] = []  # the addresses of its task board and landing queue, once it has them
    others: dict[str, Standing] = {}  # of their work, by id
    allow: list[str] = []  # command rules, beside those of config.json
    deny: list[str] = []
    shared: bool = False  # other trees' agents may read and mail it
    uses_daemon_env: bool = False  # whoever made it gave none
    doubted_logins: set[str] = set()  # the sessions whose login has failed in this environment
    max_turns: int | None = None
    max_tokens: int | None = None
    max_cost: float | None = None
    turns: int = 0
    tokens: int = 0
    kinds: Tokens = Tokens()  # of those
    cost: Cost = Cost()  # of all the sessions that it has ever had
    cost_before: float = 0  # its budget was last renewed
    unattended_turns: int = 0  # since the person's last input
    chatter: int = 0  # messages and reports since the last sign of progress
    vain_waits: int = 0  # likewise: waits that brought nothing while nobody did anything but wait

    @property
    def cost_spent(self) -> float:
        return round(self.cost.dollars - self.cost_before, DIGITS)
