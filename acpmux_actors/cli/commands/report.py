"""Say what landed, what failed and why, and what it cost."""

import re
from collections.abc import Iterable, Iterator
from textwrap import wrap

import click

from acpmux_actors.cli import output
from acpmux_actors.cli.params import connect, name_argument
from acpmux_actors.cli.root import examples
from acpmux_actors.view import report_text
from acpmux_actors.view.document import Block, Grid, Heading, Item, Paragraph, Verbatim, as_markdown
from acpmux_actors.view.reading import read_report
from acpmux_actors.view.report import as_json
from acpmux_actors.view.text import Line, parts, plain
from acpmux_actors.view.tool_calls import MARGIN

SPARE = ["AGENT", "ATTEMPTS", "TIME"]  # the columns that a narrow terminal goes without


@click.command(
    epilog=examples(
        "acpmux report fix",
        "acpmux report fix | gh pr create --head acpmux/fix --title 'Fix the tests' --body-file -",
        "acpmux report fix --json | jq .setbacks",
    )
)
@name_argument
def report(name: str) -> None:
    """Say what a session and its descendants have done: what landed, what failed and why, and the cost.

    To a file or a pipe it writes Markdown, which can be a pull request's body.
    """
    made = read_report(connect(), name)
    if output.as_json():
        output.print_json(as_json(made))
    elif width := output.stdout.columns:
        output.page(for_terminal(report_text.blocks(made), width))
    else:
        output.stdout.line(as_markdown(report_text.blocks(made)))


def for_terminal(blocks: Iterable[Block], width: int) -> Iterator[Line]:
    before: Block | None = None
    for block in blocks:
        if before and isinstance(block, Heading | Paragraph) and not isinstance(before, Heading):
            yield []
        before = block
        match block:
            case Heading(line):
                yield [(text, "bold" if style in ("", "code") else style) for text, style in map(parts, line)]
            case Paragraph(line):
                yield from _wrapped(line, 2, width)
            case Item(line, below):
                yield from _wrapped(line, 2, width)
                yield from (row for each in below for row in _wrapped(each, 4, width))
            case Verbatim(text):
                for quoted in text.split("\n"):
                    for piece in wrap(quoted, max(1, width - len(MARGIN)), break_on_hyphens=False) or [""]:
                        yield [(MARGIN, "dim"), piece]
            case Grid():
                yield from _table(block, width)


def _wrapped(line: Line, indent: int, width: int) -> Iterator[Line]:
    """Broken between words. A command stays whole, to be copied."""
    row: Line = [" " * indent]
    for text, style in map(parts, line):
        for word in [text] if text.startswith("acpmux ") else re.findall(r"\S+ *| +", text):
            if row[1:] and len(plain(row)) + len(word) > width:
                yield row
                row = [" " * (indent + 2)]
            row.append((word, style))
    yield row


def _table(grid: Grid, width: int) -> Iterator[Line]:
    header = [title.upper() for title in grid.header]
    rows = [
        [(text, "" if style == "code" else style) for text, style in map(parts, row)] for row in grid.rows
    ]
    for line in output.table(header, rows, width - 2, SPARE):
        yield ["  ", *line]
