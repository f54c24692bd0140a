"""A document as blocks, and as Markdown in which the text that is not acpmux's own can do nothing.

All such text goes into code, where a forge finds no markup, link or mention.
"""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from acpmux_actors.view.text import Line, Span, harmless, one_line, parts

JOINER = "\u2060"  # has no width
# A squash puts a pull request's body into a commit message, where these close an issue even in code.
_CLOSING = re.compile(
    r"\b(?:clos|fix|resolv|implement)(?:e|es|ed|s|ing)?(?=:?\s+(?:issues?\s+)?(?:\S{0,200}#\d|gh-\d|https?:))",
    re.IGNORECASE,
)


class Heading(NamedTuple):
    line: Line


class Paragraph(NamedTuple):
    line: Line


class Item(NamedTuple):
    """Of a list."""

    line: Line
    below: Sequence[Line] = ()


class Verbatim(NamedTuple):
    text: str


class Grid(NamedTuple):
    header: list[str]
    rows: list[list[Span]]


Block = Heading | Paragraph | Item | Verbatim | Grid


def fenced(text: str) -> str:
    """In a fence that it cannot close."""
    fence = "`" * max(3, _longest_backticks(text) + 1)
    return f"{fence}\n{text}\n{fence}" if text else ""


def as_markdown(blocks: Iterable[Block]) -> str:
    pieces, before = [], None
    for block in blocks:
        pieces += ["\n" if isinstance(block, Item) and isinstance(before, Item) else "\n\n", _block(block)]
        before = block
    return _CLOSING.sub(rf"\g<0>{JOINER}", "".join(pieces[1:]))


def _block(block: Block) -> str:
    match block:
        case Heading(line):
            return f"## {_line(line)}"
        case Paragraph(line):
            return _line(line)
        case Item(line, below):
            return "\n  - ".join([f"- {_line(line)}", *map(_line, below)])
        case Verbatim(text):
            return fenced(harmless(text))
        case Grid(header, rows):
            cells = [header, ["---"] * len(header), *([_cell(each) for each in row] for row in rows)]
            return "\n".join(f"| {' | '.join(row)} |" for row in cells)


def _line(line: Line) -> str:
    return "".join(map(_span, line))


def _span(span: Span) -> str:
    text, style = parts(span)
    if style == "code" and (text := one_line(text)):
        ticks = _longest_backticks(text)
        mark, gap = "`" * (ticks + 1), " " * bool(ticks)
        return f"{mark}{gap}{text}{gap}{mark}"
    if style == "bold":
        return f"**{text.rstrip()}**{text[len(text.rstrip()) :]}"
    return text.replace("~", "≈")  # two would strike out what lies between


def _cell(span: Span) -> str:
    """A bar ends a cell even in code. Parsers differ on one that follows two backslashes."""
    return _span(span).replace("\\|", f"\\{JOINER}|").replace("|", "\\|")


def _longest_backticks(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)
