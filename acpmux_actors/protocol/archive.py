"""A tree as it is exported: what was said and done, and nothing that runs or gives access.

It may come from anyone, so each field has its bounds.
"""

from typing import Annotated

from msgspec import Meta, Raw

from acpmux_actors.core.vocabulary import Count, Dollars, Json, Outcome, Positive, TaskState
from acpmux_actors.protocol.wire import Label, Strict

MOST_SESSIONS = 20_000
MOST_TASKS = 100_000

Seq = Annotated[int, Meta(ge=0, lt=2**32)]
Time = Annotated[int, Meta(ge=0, lt=2**43)]
Amount = Annotated[int, Meta(ge=0, lt=2**38)]  # so that a whole tree's still add up to a Count
Name = Annotated[str, Meta(min_length=1, max_length=4096)]


class ArchivedTurn(Strict):
    id: Label
    outcome: Outcome
    stop_reason: str | None
    error: str | None
    text_from: Seq
    text_to: Seq


class ArchivedSession(Strict):
    name: Name
    harness: Label
    model: str | None  # as chosen, as is the next
    effort: str | None
    model_in_use: str | None
    coordinator: bool
    created_at: Time
    last_seq: Seq
    last_output_at: Time | None
    last_line: str
    turns: Amount
    worked_ms: Count
    tokens: Amount | None
    token_kinds: tuple[Amount, Amount, Amount, Amount]
    cost: Annotated[float, Meta(ge=0, le=1e9)]
    cost_is_estimate: bool
    cost_is_partial: bool
    last: ArchivedTurn | None = None
    cut_at: Time | None = None  # the time of the export, if it was starting or in a turn then
    is_last_cut: bool = False  # that turn is `last`, and has no result in the log


class ArchivedTask(Strict):
    name: Name
    by_person: bool
    brief: str
    after: list[Name]
    state: TaskState
    attempts: Count
    reason: str | None
    summary: str
    commit: Annotated[str, Meta(pattern=r"^[0-9a-f]{40,64}$")] | None
    changed_nothing: bool
    lost_tests: list[str]


class ArchivedTree(Strict):
    """Parents come before their children, so the root is first."""

    sessions: Annotated[list[ArchivedSession], Meta(min_length=1, max_length=MOST_SESSIONS)]
    tasks: Annotated[list[ArchivedTask], Meta(max_length=MOST_TASKS)]
    max_turns: Positive | None = None
    max_tokens: Positive | None = None
    max_cost: Dollars | None = None
    capacity: Positive | None = None


class ArchivedEvent(Strict, omit_defaults=True):
    seq: Seq
    at: Time
    kind: str
    msg: Raw
    mail_id: Seq = 0  # the seq of the `queued` event whose `body` is this one's text
    body: list[Json] | None = None


class ArchivedLog(Strict):
    """A page of one session's."""

    name: Name
    events: list[ArchivedEvent]
