"""The results as text."""

from collections.abc import Iterator

from bench.rounds import Row
from bench.sweep.timing import Sweep

NOT_MEASURED = "not measured"


def figures(parts: dict[str, list[Row]]) -> Iterator[str]:
    cells = [["Figure", "acpmux", "Rounds", "Baseline", "Ratio", "Target", "Holds", "Beside"]]
    for rows in parts.values():
        cells += [[""] * len(cells[0]), *map(_figure, rows)]
    yield from _aligned(cells, right={1, 4})
    targets = [row.holds for rows in parts.values() for row in rows if _target(row)]
    yield ""
    held, missed, unknown = map(targets.count, (True, False, None))
    yield f"Targets: {held} hold, {missed} missed, {unknown} {NOT_MEASURED}."


def sweep(result: Sweep) -> Iterator[str]:
    cells = [["Kind", "Name", "Large input", "Small ms", "Large ms", "Growth", "Daemon CPU ms", "Held up ms"]]
    for each in result.timings:
        growth = f"{_number(each.large_ms / each.small_ms)}x" if each.large_ms and each.small_ms else ""
        times = ["FAILED" if ms is None else _number(ms) for ms in (each.small_ms, each.large_ms)]
        others = ["" if ms is None else _number(ms) for ms in (each.daemon_cpu_ms, each.held_up_ms)]
        cells.append([each.kind, each.name, each.input, *times, growth, *others])
    yield from _aligned(cells, right={3, 4, 5, 6, 7})
    yield ""
    yield from (f"{size.capitalize()}: {what}." for size, what in result.inputs.items())
    yield "Held up: the longest that another client waited for the daemon, if it asked meanwhile."
    yield f"Left out: {', '.join(result.left_out) or 'nothing'}."


def _figure(row: Row) -> list[str]:
    has_spread = len(row.rounds) > 1
    return [
        row.title,
        _amount(row.value, row.unit),
        f"{_number(min(row.rounds))} to {_number(max(row.rounds))}" if has_spread else "",
        f"{row.against} {_amount(row.baseline, row.unit)}" if row.against else "",
        "" if row.ratio is None else f"{_number(row.ratio)}x",
        _target(row),
        {True: "yes", False: "NO", None: "?" if _target(row) else ""}[row.holds],
        ", ".join(f"{label} {_number(value)}" for label, value in row.beside.items() if value is not None),
    ]


def _target(row: Row) -> str:
    for sign, bound in (("<=", row.at_most), (">=", row.at_least)):
        if bound is not None:
            return f"{sign} {_number(bound)}x" if row.against else f"{sign} {_amount(bound, row.unit)}"
    return ""


def _amount(value: float | None, unit: str) -> str:
    return NOT_MEASURED if value is None else f"{_number(value)} {unit}".replace(" /", "/").strip()


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def _aligned(cells: list[list[str]], right: set[int]) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        padded = (
            cell.rjust(widths[at]) if at in right else cell.ljust(widths[at]) for at, cell in enumerate(row)
        )
        yield "  ".join(padded).rstrip()
