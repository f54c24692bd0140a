"""The only way out to the terminal. All text is made harmless here, and only then coloured."""

import json
import os
import sys
from collections.abc import Iterable, Sequence
from functools import cached_property
from io import TextIOWrapper
from itertools import takewhile
from typing import TypeVar

from acpmux_actors.view.text import Span, clip, harmless, parts

Item = TypeVar("Item")

_SGR = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33, "urgent": 35, "cyan": 36, "code": 36}
_GAP, _LEAST_LAST_WIDTH, _ROOMY_LAST_WIDTH, _WIDEST_COLUMN = 2, 20, 26, 120
_ERASE_LINE = "\r\x1b[K"

_json = False
_warnings: list[str] = []


def _coloured(span: Span) -> str:
    text, style = parts(span)
    return f"\x1b[{_SGR[style]}m{harmless(text)}\x1b[0m" if text and style in _SGR else harmless(text)


class Stream:
    """Stdout or stderr. On a terminal the two share one cursor."""

    _unfinished: "Stream | None" = None  # which of them left that cursor in the middle of a line
    _has_status = False

    def __init__(self, name: str) -> None:
        self._name = name
        self._mid_line = False

    @cached_property
    def is_terminal(self) -> bool:
        return bool(getattr(sys, self._name).isatty())

    @property
    def columns(self) -> int | None:
        if not self.is_terminal:
            return None
        return os.get_terminal_size(getattr(sys, self._name).fileno()).columns or 80

    @property
    def draws(self) -> bool:
        return self.is_terminal and os.environ.get("TERM") != "dumb"

    def write(self, *spans: Span) -> None:
        text = "".join([span if isinstance(span, str) else span[0] for span in spans])
        if not text:
            return
        self._mid_line = not text.endswith("\n")
        if self.draws and not os.environ.get("NO_COLOR"):
            text = "".join(map(_coloured, spans))
        else:
            text = harmless(text)
        if self.is_terminal:
            if Stream._has_status:
                text = _ERASE_LINE + text
            elif Stream._unfinished not in (None, self):
                text = "\n" + text
            Stream._has_status = False
            Stream._unfinished = self if self._mid_line else None
        self._emit(text)

    def end_line(self) -> None:
        is_open = Stream._unfinished is self if self.is_terminal else self._mid_line
        if is_open:
            self.write("\n")

    def line(self, *spans: Span) -> None:
        self.end_line()
        self.write(*spans, "\n")

    def lines(self, lines: Iterable[Sequence[Span]]) -> None:
        self.write(*[span for line in lines for span in (*line, "\n")])

    def fitted(self, line: Sequence[Span]) -> list[Span]:
        """With its last span cut to the terminal's width."""
        if not line or not self.columns:
            return list(line)
        *head, (last, style) = map(parts, line)
        room = max(self.columns - sum(len(text) for text, _ in head), _LEAST_LAST_WIDTH)
        return [*head, (clip(last, room), style)]

    def status(self, text: str) -> None:
        """A line on the terminal that the next output replaces."""
        if self.draws and not Stream._unfinished and (text or Stream._has_status):
            self._emit(_ERASE_LINE + clip(harmless(text), (self.columns or 80) - 1))
            Stream._has_status = bool(text)

    def echoed_newline(self) -> None:
        """The person has pressed Enter."""
        Stream._unfinished = None

    def _emit(self, text: str) -> None:
        file = getattr(sys, self._name)
        file.write(text)
        file.flush()


stdout = Stream("stdout")
stderr = Stream("stderr")


def set_up(args: Sequence[str]) -> None:
    global _json
    _json = "--json" in takewhile(lambda arg: arg != "--", args)
    for name, mode in ("stdin", "r"), ("stdout", "w"), ("stderr", "w"):
        file = getattr(sys, name)
        if file is None:  # the caller closed it
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115
        elif isinstance(file, TextIOWrapper):
            file.reconfigure(errors="replace")


def as_json() -> bool:
    return _json


def can_draw() -> bool:
    """Whether the live view can have the terminal."""
    return sys.stdin.isatty() and stdout.draws and stderr.is_terminal and not _json


def print_json(*values: object) -> None:
    """One on each line."""
    stdout.end_line()
    stdout.lines([json.dumps(value)] for value in values)


def report(result: object, *spans: Span) -> None:
    """A command's result: as it is for scripts, or as one line for people."""
    if _json:
        print_json(result)
    else:
        stdout.line(*spans)


def listing(key: str, items: list[Item], if_none: str, **more: object) -> list[Item]:
    """The items that are left to print for people. Scripts get them all here, under `key`."""
    if _json:
        print_json({**more, key: items})
    elif not items:
        note(if_none)
    return [] if _json else items


def print_table(header: Sequence[str], rows: Sequence[Sequence[Span]], spare: Sequence[str] = ()) -> None:
    if rows:
        stdout.lines(table(header, rows, stdout.columns, spare))


def table(
    header: Sequence[str], rows: Sequence[Sequence[Span]], width: int | None, spare: Sequence[str] = ()
) -> list[list[Span]]:
    """Lines, without the columns that are empty throughout.

    To fit `width`, the `spare` columns go, in that order, and then the last column is cut.
    """
    columns = [[(title, "dim"), *map(parts, cells)] for title, *cells in zip(header, *rows, strict=True)]
    used = {at: column for at, column in enumerate(columns) if any(text for text, _ in column[1:])}
    sizes = {at: _column_width(column) + _GAP for at, column in used.items()}
    sizes[[*used][-1]] = min(max(len(text) for text, _ in [*used.values()][-1]), _ROOMY_LAST_WIDTH)
    for at in map(header.index, spare):
        if width and at in used and sum(sizes.values()) > width:
            del used[at], sizes[at]
    *padded, last = used.values()
    widths = [*sizes.values()][:-1]
    if width:
        room = max(width - sum(widths), _LEAST_LAST_WIDTH)
        last = [(clip(text, room), style) for text, style in last]
    lines: list[list[Span]] = []
    for cells in map(list, zip(*padded, last, strict=True)):
        while len(cells) > 1 and not cells[-1][0]:  # no line ends in padding
            cells.pop()
        end = cells.pop()
        sized = zip(cells, widths, strict=False)
        lines.append([*[((text + " " * _GAP).ljust(size), style) for (text, style), size in sized], end])
    return lines


def _column_width(column: Sequence[tuple[str, str]]) -> int:
    """A very long cell moves only the rest of its own row."""
    return max(len(text) for text, _ in column if len(text) <= _WIDEST_COLUMN)


def page(lines: Iterable[Sequence[Span]]) -> None:
    """On a terminal, through the person's pager."""
    if not stdout.draws:
        return stdout.lines(lines)
    import click

    os.environ.setdefault("LESS", "-FRX")  # as git does: with colour, and only if it fills the screen
    paint = (lambda span: harmless(parts(span)[0])) if os.environ.get("NO_COLOR") else _coloured
    return click.echo_via_pager("".join(paint(span) for line in lines for span in (*line, "\n")))


def print_reply(text: str) -> None:
    stdout.write(text)
    stdout.end_line()


def note(*spans: Span) -> None:
    """A line for people, on stderr. A script that asked for JSON finds only its error there."""
    if not _json or stderr.is_terminal:
        stderr.line(*spans)


def warn(text: str) -> None:
    """What a script's author must know too. With --json it comes at the end, unless an error does."""
    note(("note: ", "yellow"), text)
    keep_warning(text)


def keep_warning(text: str) -> None:
    """For one that people have been shown in another way."""
    _warnings.append(text)


def print_warnings() -> None:
    if _json and _warnings and not stderr.is_terminal:
        stderr.line(json.dumps({"warnings": _warnings}))
