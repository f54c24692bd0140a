"""What a session has cost.

An agent that reports cost gives a counter for its conversation, and each rise in that is counted once. Model
calls that no report covers are estimated from their tokens. While a later report may still cover them, that
estimate is provisional.
"""

from typing import Literal

from acpmux_actors.core.money import DIGITS
from acpmux_actors.core.usage import Calls, Cost, Tokens
from acpmux_actors.core.vocabulary import Stored


class Unpriced(Stored):
    calls: Calls
    is_provisional: bool


class Meter(Stored, kw_only=True):
    kinds: Tokens = Tokens()  # of the turns for which the agent gave them
    context_size: int | None = None
    model: str | None = None  # the last that the agent named
    is_countable: bool = False  # its agent has been seen to give a cost, or tokens that have a price

    reported: float = 0
    estimated: float = 0
    provisional: float = 0
    running: float = 0  # the estimate for the turn under way
    unpriced: list[Unpriced] = []  # until their models have been looked up
    has_gap: bool = False  # some calls will never have a cost
    is_behind: bool = False  # some have none, until the next report

    counter: float | None = 0  # as last reported; None if it holds an unknown part of another session's cost
    # For an agent that saves its counter only when it exits:
    saved: float = 0  # where the counter stood when the last process that reported began
    last_exit: Literal["clean", "unclean"] | None = None  # if there has been one since the last report

    @property
    def cost(self) -> Cost:
        estimate = self.estimated + self.provisional + self.running
        is_incomplete = self.has_gap or self.is_behind or bool(self.unpriced)
        total = round(self.reported + estimate, DIGITS)
        return Cost(total, int(total > 0), int(estimate > 0), int(is_incomplete))

    def read(self, counter: float, expected: float = 0) -> bool:
        """Takes a report, and returns whether it covers anything. `expected` estimates this turn's part."""
        before = self.counter
        if before is None:
            before, self.has_gap = counter, True
        elif counter < before or (self.last_exit == "unclean" and self._has_fallen_back(counter, expected)):
            self.saved = before = self.saved if counter >= self.saved else 0
            self._keep_provisional()
        elif self.last_exit:
            self.saved = min(counter, before + self.provisional)
        is_first, self.counter, self.last_exit = self.counter is None, counter, None
        if counter > before:
            self.reported, self.is_countable = self.reported + counter - before, True
            self.provisional, self.running, self.is_behind = 0, 0, False
            self.unpriced = [each for each in self.unpriced if not each.is_provisional]
        return counter > before or is_first

    def _has_fallen_back(self, counter: float, expected: float) -> bool:
        """Nothing says whether the agent had time to save, so the nearer explanation is taken."""
        began_at = counter - expected
        return abs(began_at - self.saved) < abs(began_at - (self.counter or 0) - self.provisional)

    def exited(self, is_clean: bool) -> None:
        self.last_exit = (self.last_exit or "clean") if is_clean else "unclean"

    def begin_conversation(self, counter: float | None = 0) -> None:
        self._keep_provisional()
        self.counter, self.saved, self.last_exit = counter, 0, None

    def _keep_provisional(self) -> None:
        """No report will cover those calls now."""
        self.estimated, self.provisional = self.estimated + self.provisional, 0
        self.has_gap, self.is_behind = self.has_gap or self.is_behind, False
        for each in self.unpriced:
            each.is_provisional = False

    def add(self, estimate: float | None, is_provisional: bool) -> None:
        """For calls that no report has covered. None if they cannot be priced."""
        self.is_countable |= estimate is not None
        if is_provisional:
            self.provisional += estimate or 0
            self.is_behind |= estimate is None
        else:
            self.estimated += estimate or 0
            self.has_gap |= estimate is None
