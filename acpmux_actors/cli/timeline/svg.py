"""Shapes and words on a page. Words only ever become text nodes."""

import re
from xml.etree import ElementTree

from acpmux_actors.cli.text.spans import clip, one_line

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
