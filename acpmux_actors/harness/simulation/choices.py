"""The choices that the person, the agents and the faults all make."""

from collections.abc import Mapping
from random import Random
from typing import TypeVar

T = TypeVar("T")

# Round durations make things happen at the same instant, where the seed orders them.
_DURATIONS_MS = (0, 0, 1, 20, 1_000, 1_000, 2_000, 5_000, 10_000, 30_000, 60_000, 120_000)
LONG_MAIL = 70_000  # two do not fit in one digest


class RandomSubset(list[T]):
    """A random part of the choices. A seed that leaves some out goes deeper into the rest."""

    def __init__(self, random: Random, weights: Mapping[T, int], share: float) -> None:
        kept = [choice for choice in weights if random.random() < share] or list(weights)
        super().__init__(choice for choice in kept for _ in range(weights[choice]))


def duration_ms(random: Random) -> int:
    return random.choice(_DURATIONS_MS)


def padding(random: Random) -> int:
    return LONG_MAIL if random.random() < 0.015 else 0
