"""Shapes and words on a page, with time across it. Words only ever become text nodes."""

import re
import time
from collections.abc import Iterator
from xml.etree import ElementTree

from acpmux_actors.view.text import clip, one_line

INK, FAINT, RULE, STRIPE = "#1f2937", "#6b7280", "#e2e5ea", "#f6f7f9"
LONGEST_TIP = 300

# What XML forbids, beyond the control characters.
_ILLEGAL = re.compile("[\ud800-\udfff\ufffe\uffff]")


def _legal(words: str) -> str:
    return _ILLEGAL.sub("\ufffd", one_line(words))


class Page:
    def __init__(self, title: str) -> None:
        self._root = ElementTree.Element("svg", xmlns="http://www.w3.org/2000/svg", role="img")
        self._root.set("font-family", "system-ui, 'Segoe UI', Helvetica, Arial, sans-serif")
        self._root.set("font-size", "12")
        self.add("title").text = _legal(title)
        self.add("rect", width="100%", height="100%", fill="#fff")

    def add(self, tag: str, tip: str = "", **attributes: str | float) -> ElementTree.Element:
        """`tip` shows under the pointer."""
        element = ElementTree.SubElement(self._root, tag)
        element.tail = "\n"
        for name, value in attributes.items():
            element.set(name.replace("_", "-"), value if isinstance(value, str) else f"{round(value, 1):g}")
        if tip:
            ElementTree.SubElement(element, "title").text = clip(_legal(tip), LONGEST_TIP)
        return element

    def rect(self, x: float, y: float, width: float, height: float, fill: str, tip: str = "") -> None:
        self.add("rect", tip, x=x, y=y, width=width, height=height, fill=fill)

    def text(self, x: float, y: float, words: str, fill: str = INK, **style: str | float) -> None:
        self.add("text", "", x=x, y=y, fill=fill, **style).text = _legal(words)

    def render(self, width: int, height: int) -> str:
        self._root.attrib |= {"width": str(width), "height": str(height), "viewBox": f"0 0 {width} {height}"}
        return ElementTree.tostring(self._root, encoding="unicode") + "\n"


WIDTH, MARGIN = 1200, 24
LEFT, RIGHT = 210, 1000  # of the plots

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
