"""A turn, from its prompt until it settles.

    running ──── answered, cut ────► ended ──► (settled, once no steer is in doubt)
       │                             │   ▲
     extend                     extend   went_idle, cut
       ▼                             ▼   │
    running, extended ─ answered ─► ended, extended

`cancel` is possible in each of these, and only marks the turn: it ends when the agent says so, or is cut.
"""

from msgspec import field

from acpmux_actors.core.errors import IllegalMove
from acpmux_actors.core.instalments import Instalments
from acpmux_actors.core.retry import Failure
from acpmux_actors.core.usage import Tokens
from acpmux_actors.core.vocabulary import Outcome, Stored
from acpmux_actors.core.work import Finish


class Ending(Stored, kw_only=True):
    """How a turn ended at the agent. It settles once no steer is in doubt."""

    outcome: Outcome
    stop_reason: str | None = None
    failure: Failure | None = None
    tokens: int | None = None
    kinds: Tokens = Tokens()
    models: dict[str, int] = {}  # how many tokens each had
    is_cut: bool = False  # the agent never answered the prompt
    steer_unsent: bool = False  # the steer in flight is known not to have reached the agent

    @property
    def was_refused(self) -> bool:
        return bool(self.failure and self.failure.kind == "busy")


class TurnState(Stored, kw_only=True):
    id: str
    started_at: int
    active_at: int
    stalls: int = 0  # for how many times `stallMs` it has been silent
    is_given_up: bool = False  # for its silence, so the host is to stop its agent
    request: int = 0
    ending: Ending | None = None
    has_output: bool = False
    has_hidden_error: bool = False
    cancelled: bool = False
    is_suspended: bool = False  # cancelled only for a budget, so it stands if the agent completes it
    mutes_messages: bool = False
    extended: bool = False  # a steer began more work, for which no prompt is open
    finish: Finish | None = None
    is_for_task: bool = False  # so the adder hears of it from the task board alone
    by_person: bool = False  # the person's prompt began it
    had_refusal: bool = False
    mailed_parent_at: int = 0  # the seq at which it last woke its parent with a message
    waits: int = 0  # since it last did other work
    timeouts: int = 0  # how many of those, in a row, ran out
    tokens_read: int = 0  # by all its model calls
    calls: int = 0  # of the model
    guess: Tokens = Tokens()  # of those since it last reported a cost
    counter: float | None = None  # the last cost that it gave for the conversation
    has_cost: bool = False  # which covered something
    is_past_budget: bool = False  # the person's prompt began it all the same
    is_mid_call: bool = False  # the next usage is that of a call whose start has been counted
    instalments: Instalments = field(default_factory=Instalments, name="waves")

    @property
    def is_over(self) -> bool:
        return bool(self.ending and not self.extended and not self.instalments.request)

    def answered(self, ending: Ending) -> None:
        if self.ending:
            raise IllegalMove(f"{self.id} has already ended")
        self.ending = ending
        if self.is_suspended and ending.outcome == "completed" and not self.extended:
            self.cancelled = self.is_suspended = False

    def cut(self, ending: Ending) -> None:
        """The agent will say no more. An answer that it has given stands, unless the work went on.

        That it never took the prompt stays true, whatever work a steer began.
        """
        if self.ending and (self.ending.was_refused or not self.extended):
            self.ending.steer_unsent = ending.steer_unsent
        else:
            ending.is_cut, self.ending = not self.ending, ending

    def note_activity(self, now: int) -> None:
        self.active_at, self.stalls = now, 0

    def extend(self, now: int) -> None:
        self.extended = True
        self.note_activity(now)
        self.instalments.tool_finished()  # the model gets that steer at once

    def went_idle(self) -> None:
        self.extended = False

    def cancel(self) -> bool:
        """Returns whether the agent is at work, and so must be told."""
        self.cancelled, self.is_suspended = True, False
        if self.ending and self.extended:
            self.ending.outcome, self.ending.stop_reason = "interrupted", "cancelled"
        return self.extended or not self.ending

    def note_usage(self, used: int, before: int) -> None:
        """Each is the size of the context. Agents also repeat the one `before`, which is no new call."""
        if self.is_mid_call or used == before:
            tokens = Tokens(output=max(used - before, 0))
        else:  # the cheapest that it can have been, so that no budget is ended early
            cached = before if used > before else 0
            tokens, self.calls = Tokens(input=used - cached, cache_read=cached), self.calls + 1
        self.tokens_read += tokens.total
        self.guess += tokens
        self.is_mid_call = False

    def note_cost(self) -> None:
        self.guess, self.has_cost = Tokens(), True

    @property
    def mean_context(self) -> int:
        return self.tokens_read // max(self.calls, 1)
