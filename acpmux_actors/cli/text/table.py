"""Columns that line up."""

from collections.abc import Sequence

from acpmux_actors.cli.text.spans import Span, clip, parts

GAP = 2
LEAST_LAST_WIDTH = 20


def table(header: Sequence[str], rows: Sequence[Sequence[Span]], width: int | None) -> list[list[Span]]:
    """Lines, without the columns that are empty throughout. The last column is cut to fit `width`."""
    cells = [[parts(cell) for cell in row] for row in rows]
    used = [column for column in range(len(header)) if any(row[column][0] for row in cells)]
    cells.insert(0, [(title, "dim") for title in header])
    widths = {column: max(len(row[column][0]) for row in cells) + GAP for column in used[:-1]}
    room = width and max(width - sum(widths.values()), LEAST_LAST_WIDTH)
    lines = []
    for row in cells:
        *before, last = [column for column in used if any(row[later][0] for later in used if later >= column)]
        line: list[Span] = [(row[column][0].ljust(widths[column]), row[column][1]) for column in before]
        text, style = row[last]
        lines.append([*line, (clip(text, room) if room and last == used[-1] else text, style)])
    return lines
