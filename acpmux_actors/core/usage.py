"""Tokens, prices and costs."""

from collections.abc import Sequence
from operator import add

from msgspec import Struct
from msgspec.structs import astuple

from acpmux_actors.core.money import DIGITS
from acpmux_actors.core.vocabulary import Stored


class Tokens(Struct, frozen=True, omit_defaults=True):
    input: int = 0  # neither read from a cache nor written to one
    output: int = 0  # with any reasoning
    cache_read: int = 0
    cache_write: int = 0

    def __add__(self, other: "Tokens") -> "Tokens":
        return Tokens(*map(add, astuple(self), astuple(other)))

    def share(self, fraction: float) -> "Tokens":
        return Tokens(*(round(count * fraction) for count in astuple(self)))

    @property
    def total(self) -> int:
        return sum(astuple(self))


class Rate(Struct, frozen=True):
    """Dollars for a million tokens of each kind, in a call that reads more than `above`."""

    above: int
    input: float
    output: float
    cache_read: float
    cache_write: float


class ModelPrices(Stored, kw_only=True):
    rates: list[Rate] = []  # none if the table lacks the model
    until: int = 0
    waiting: list[str] = []  # the sessions to tell when the look-up under way is done


class Calls(Struct, frozen=True, omit_defaults=True):
    """Some calls of one model."""

    model: str | None
    tokens: Tokens
    context: int = 0  # how much each read, on average

    def price(self, rates: Sequence[Rate]) -> float:
        """`rates` go by rising `above`."""
        rate = next((each for each in reversed(rates) if self.context > each.above), rates[0])
        pairs = zip(astuple(self.tokens), astuple(rate)[1:], strict=True)
        return float(sum(count * dollars for count, dollars in pairs)) / 1e6


class Cost(Struct, frozen=True, omit_defaults=True):
    """Of any number of sessions. The counts say of how many it is known, estimated and incomplete."""

    dollars: float = 0
    known: int = 0
    estimated: int = 0
    incomplete: int = 0

    def __add__(self, other: "Cost") -> "Cost":
        dollars, *counts = map(add, astuple(self), astuple(other))
        return Cost(round(dollars, DIGITS), *counts)

    def __sub__(self, other: "Cost") -> "Cost":
        return self + Cost(*(-each for each in astuple(other)))
