"""Time, across the page."""

import time
from collections.abc import Iterator

from acpmux_actors.cli.timeline.svg import FAINT, RULE, Page

WIDTH, MARGIN = 1200, 24
LEFT, RIGHT = 210, 1060  # of the plots

MOST_TICKS = 12
_MINUTE, _HOUR, _DAY = 60, 3600, 86400
_STEPS = [1, 2, 5, 10, 15, 30]
_STEPS += [step * _MINUTE for step in _STEPS] + [step * _HOUR for step in (1, 2, 3, 6, 12)]


def local(at: float, pattern: str) -> str:
    return time.strftime(pattern, time.localtime(at / 1000))


class Axis:
    def __init__(self, start: int, end: int) -> None:
        self.start, self.end = start, end

    def x(self, at: float) -> float:
        return LEFT + (at - self.start) * (RIGHT - LEFT) / (self.end - self.start)

    def ticks(self) -> Iterator[tuple[float, str]]:
        """At round times of the local clock."""
        least = (self.end - self.start) / 1000 / MOST_TICKS
        step = next((step for step in _STEPS if step >= least), int(least // _DAY + 1) * _DAY)
        pattern = "%H:%M:%S" if step < _MINUTE else "%H:%M" if step < 3 * _HOUR else "%a %H:%M"
        offset = time.localtime(self.start / 1000).tm_gmtoff * 1000
        first = self.start + -(self.start + offset) % (step * 1000)
        for at in range(first, self.end + 1, step * 1000):
            yield self.x(at), local(at, pattern if step < _DAY else "%d %b")

    def draw_labels(self, page: Page, y: float) -> None:
        for x, label in self.ticks():
            page.text(x, y, label, FAINT, font_size=11, text_anchor="middle")

    def draw_grid(self, page: Page, top: float, height: float) -> None:
        for x, _ in self.ticks():
            page.rect(x - 0.5, top, 1, height, RULE)
