"""The `msg` of each kind of event in a session's log."""

from typing import Any

from msgspec import Struct, field

from acpmux_actors.core.mail import Provenance
from acpmux_actors.core.vocabulary import Json, Outcome, TaskState
from acpmux_actors.core.work import DiffSize


class Msg(Struct, rename="camel", kw_only=True, omit_defaults=True, frozen=True):
    pass


class MailMeta(Msg, frozen=True):
    provenance: Provenance


class Queued(Msg, frozen=True):
    prompt_id: str
    meta: MailMeta | None = field(default=None, name="_meta")


class UserMessage(Msg, frozen=True):
    """One mail item goes to the agent. `steer` also covers mail attached to a tool result."""

    prompt_id: str
    turn_id: str
    text: str | None = None  # stored once, with the mail, and filled in when the event is read
    blocks: list[Json] | None = None  # likewise, if the mail is more than text
    steer: bool = False
    possible_repeat: bool = False
    meta: MailMeta | None = field(default=None, name="_meta")


class SteerWithdrawn(Msg, frozen=True):
    """Mail that was logged as going to the agent was not taken, or may not have been read."""

    prompt_id: str
    turn_id: str


class QueueRemoved(Msg, frozen=True):
    prompt_id: str


class TurnStarted(Msg, frozen=True):
    turn_id: str
    cap_ms: int | None = None


class TurnResult(Msg, frozen=True):
    turn_id: str
    outcome: Outcome
    stop_reason: str | None = None
    error: str | None = None
    retry_at: int | None = None
    tokens: int | None = None
    refused: list[str] | None = None  # after a refusal: the promptIds that began the turn


class PermissionRequest(Msg, frozen=True):
    permission_id: str
    tool_call: Json
    options: list[Json]
    command: str | None = None
    directory: str | None = None


class PermissionDecision(Msg, frozen=True):
    permission_id: str
    by: str  # "person", "rule", "policy", "cancel" or "agent"
    option_id: str | None = None


class QuestionAsked(Msg, frozen=True):
    question_id: str
    text: str
    options: list[str]


class QuestionClosed(Msg, frozen=True):
    question_id: str
    by: str  # "person" or "cancel"
    answer: str | None = None


class Created(Msg, frozen=True):
    name: str


class SlotTaken(Msg, frozen=True):
    waited_since: int


class CapacitySet(Msg, frozen=True):
    capacity: int


class Note(Msg, frozen=True):
    text: str


class Offered(Msg, frozen=True):
    offer_id: str
    title: str


class TaskMoved(Msg, frozen=True):
    name: str
    state: TaskState
    reason: str | None = None


class CheckStarted(Msg, frozen=True):
    number: int
    commit: str
    changes: list[str]  # their authors; none for a run on the tip alone


class CheckFinished(Msg, frozen=True):
    number: int
    passes: bool
    is_good: bool  # no worse than the tip
    code: int | None
    log: str
    tests_passed: int | None = None
    tests_failed: int | None = None


class Landed(Msg, frozen=True):
    name: str
    commit: str
    summary: str
    unjudged: bool = False
    lost_tests: list[str] = []
    size: DiffSize | None = None


class SentBack(Msg, frozen=True):
    name: str
    reason: str  # as its author is told
    conflicts: list[str] = []  # files
    broken: list[str] = []  # tests


KINDS: dict[str, Any] = {
    "created": Created,
    "queued": Queued,
    "user_message": UserMessage,
    "steer_withdrawn": SteerWithdrawn,
    "queue_removed": QueueRemoved,
    "turn_started": TurnStarted,
    "turn_result": TurnResult,
    "session_update": Json,  # the agent's ACP update; it is a turn's if it lies between the two kinds above
    "permission_request": PermissionRequest,
    "permission_decision": PermissionDecision,
    "question_asked": QuestionAsked,
    "question_closed": QuestionClosed,
    "slot_taken": SlotTaken,
    "slot_released": Msg,
    "capacity_set": CapacitySet,  # on a root, from its creation on
    "paused": Note,
    "resumed": Msg,
    "start_failed": Note,
    "stalled": Note,
    "handed_over": Note,  # to the fallback harness
    "context_lost": Note,
    "worktree_replaced": Note,
    "agent_exited": Note,
    "agent_noise": Note,
    "offered": Offered,
    # In a root's log, for its whole tree:
    "task_moved": TaskMoved,  # to any state from `running` on
    "check_started": CheckStarted,
    "check_finished": CheckFinished,
    "landed": Landed,
    "sent_back": SentBack,
    "landing_note": Note,  # for the person: the check cannot judge, or landing waits
}


class Entry(Struct, frozen=True, gc=False):
    """An event as the log holds it."""

    seq: int
    at: int
    kind: str
    msg: bytes  # JSON
    mail_id: int = 0  # the mail whose text belongs in `msg`
