"""A long list, a page at a time, so that no view grows with the swarm."""

from collections.abc import Sequence
from typing import Generic, TypeVar

from acpmux_actors.web.page import OpenPage

Item = TypeVar("Item")


class Paged(Generic[Item]):
    """The page that the address asks for, or the nearest to it."""

    def __init__(self, page: OpenPage, items: Sequence[Item], size: int) -> None:
        self.last = max(1, -(-len(items) // size))
        self.number = min(max(1, page.number("page")), self.last)
        self.shown = items[(self.number - 1) * size : self.number * size]
