"""Columns that line up."""

from collections.abc import Sequence

from acpmux_actors.cli.text.spans import Span, clip, parts

GAP = 2
LEAST_LAST_WIDTH = 20


def table(header: Sequence[str], rows: Sequence[Sequence[Span]], width: int | None) -> list[list[Span]]:
    """Lines, without the columns that are empty throughout. The last column is cut to fit `width`."""
    columns = [[(title, "dim"), *map(parts, cells)] for title, *cells in zip(header, *rows, strict=True)]
    *padded, last = [column for column in columns if any(text for text, _ in column[1:])]
    widths = [max(len(text) for text, _ in column) + GAP for column in padded]
    if width:
        room = max(width - sum(widths), LEAST_LAST_WIDTH)
        last = [(clip(text, room), style) for text, style in last]
    lines: list[list[Span]] = []
    for cells in map(list, zip(*padded, last, strict=True)):
        while len(cells) > 1 and not cells[-1][0]:  # no line ends in padding
            cells.pop()
        end = cells.pop()
        lines.append(
            [*[(text.ljust(size), style) for (text, style), size in zip(cells, widths, strict=False)], end]
        )
    return lines
