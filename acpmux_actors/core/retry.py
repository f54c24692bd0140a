"""What follows a failed turn or a failed start."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

LIMIT_PATIENCE_MS = 24 * 3_600_000  # for a limit that does not end when it should
PROBE_MS = 60_000  # for one session to find out whether a limit with no stated reset is over
PROMPT_LIMITS = 2  # how many limits in a row are retried exactly at their stated reset
RESUME_TEXT = (
    "Your last turn was cut short: {cause}\n"
    "Check what you had already done, so that nothing is done twice, and then continue."
)


class Failure(Struct, frozen=True, omit_defaults=True):
    """A `passing` cause or a usage `limit` resumes the work. A `busy` agent never took the prompt."""

    kind: Literal["passing", "limit", "busy", "lasting"]
    message: str
    reset_at: int | None = None
    reason: str = "turn.failed"
    is_brief: bool = False  # a limit on the rate, which lasts a minute or so
    needs: Literal["login", "payment"] | None = None  # which only the person can give


class UsageLimit(Struct, frozen=True):
    """It holds every session of a harness on one machine, since they share an account."""

    harness: str
    host: str | None
    since: int
    until: int
    prober: str  # the session that met it last, which alone may try first


class Backoff(Struct, omit_defaults=True):
    """The failures since the last completed turn."""

    failures: int = 0
    delays_used: int = 0
    limits: int = 0
    limited_since: int | None = None
    was_refused: bool = False  # its login was
    retry_at: int | None = None  # until then the session starts nothing by itself
    is_held: bool = False  # until `retry_at`, by a limit that another session met
    resume: str | None = None  # the cause to tell the agent, if its work is to go on
    resume_order: int = 0  # that work's place in the line for a slot
    start_error: str | None = None  # until a start succeeds

    def fail(self, failure: Failure, now: int, delays: Sequence[int], order: int) -> None:
        """Sets `retry_at`; to None when the retries are used up."""
        self.failures += 1
        self.retry_at, self.resume_order = None, order
        if failure.needs:
            # A login may only have lost a race to refresh its token, which a new process then reads.
            if failure.needs == "login" and delays and not self.was_refused:
                self.retry_at, self.was_refused = now + delays[0], True
        elif failure.kind == "limit" and delays:
            self.retry_at = self._after_limit(failure, now, delays)
        elif self.delays_used < len(delays):
            self.retry_at = now + delays[self.delays_used]
            self.delays_used += 1
        if failure.kind in ("passing", "limit"):
            self.resume = failure.message

    def _after_limit(self, failure: Failure, now: int, delays: Sequence[int]) -> int | None:
        earlier, self.limits = self.limits, self.limits + 1
        self.limited_since = self.limited_since or now
        at = now + delays[min(earlier, len(delays) - 1) if failure.is_brief else -1]
        if failure.reset_at and failure.reset_at > now:
            at = failure.reset_at
            if at > now + delays[-1]:
                self.limited_since = at
        if (repeats := earlier - PROMPT_LIMITS) >= 0:  # short resets must not make a storm
            at = max(at, now + delays[min(repeats, len(delays) - 1)])
        return at if at <= self.limited_since + LIMIT_PATIENCE_MS else None

    def fail_start(self, error: str) -> bool:
        """Returns whether it is the first in a row."""
        is_first, self.start_error = not self.start_error, error
        return is_first

    def started(self) -> None:
        self.start_error = None

    def end_delay(self) -> None:
        self.retry_at, self.is_held = None, False

    def take_resume(self) -> str | None:
        cause, self.resume = self.resume, None
        return cause

    def renew(self, *, keep_resume: bool = False) -> None:
        """All the retries are there again."""
        self.failures = self.delays_used = self.limits = 0
        self.is_held = self.was_refused = False
        self.limited_since = self.retry_at = self.start_error = None
        if not keep_resume:
            self.resume, self.resume_order = None, 0
