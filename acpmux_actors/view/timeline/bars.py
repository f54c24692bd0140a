"""The bottom of the picture: a row of bars for each session."""

from collections import defaultdict

from acpmux_actors.view import spending
from acpmux_actors.view.text import clip, count
from acpmux_actors.view.timeline.activity import Activity, Doing
from acpmux_actors.view.timeline.history import History, LandingMark
from acpmux_actors.view.timeline.landing import draw_marks
from acpmux_actors.view.timeline.overview import LOOKS, span
from acpmux_actors.view.timeline.svg import FAINT, INK, LEFT, MARGIN, RIGHT, STRIPE, WIDTH, Axis, Page, local

ROWS_PER_AXIS = 50  # the times are repeated, so that they are never far away
NOTICE, DIGEST = "#f2600c", "#5b3fb8"
MARK_GAP, LABEL_GAP = 7, 34
DEEPEST_INDENT = 6
FIGURES = {"turns": 134, "in turns": 76, "cost": 0}  # how far from the right margin each ends
IN_TURN = [doing for doing in Doing if doing >= Doing.WORKING]


def draw_bars(page: Page, history: History, axis: Axis, y: float) -> float:
    rows, landings = history.rows, defaultdict[str, list[LandingMark]](list)
    for mark in history.landings:
        landings[mark.name].append(mark)
    page.text(MARGIN, y, "Sessions", font_size=14, font_weight=700)
    _notice(page, LEFT + 5, y - 9)
    page.text(LEFT + 16, y, count(sum(len(row.notices) for row in rows), "turn cap notice"), FAINT)
    _digest(page, LEFT + 175, y - 4)
    digests = count(sum(len(row.digests) for row in rows), "digest")
    page.text(LEFT + 186, y, f"{digests} of several messages", FAINT)
    for title, inset in FIGURES.items():
        page.text(WIDTH - MARGIN - inset, y, title, FAINT, text_anchor="end")
    pitch = 26 if len(rows) <= 12 else 16 if len(rows) <= 60 else 12
    y += 14
    for first in range(0, len(rows), ROWS_PER_AXIS):
        block = rows[first : first + ROWS_PER_AXIS]
        for stripe in range(0, len(block), 2):
            page.rect(MARGIN, y + stripe * pitch, WIDTH - 2 * MARGIN, pitch, STRIPE)
        axis.draw_grid(page, y, len(block) * pitch)
        for row in block:
            _labels(page, row, history, y, pitch)
            _stretches(page, row, axis, y, pitch)
            _marks(page, row, axis, y, pitch)
            draw_marks(page, landings[row.name], axis, y + pitch / 2)
            y += pitch
        axis.draw_labels(page, y + 14)
        y += 22
    return y


def _labels(page: Page, row: Activity, history: History, y: float, pitch: int) -> None:
    size = 12 if pitch > 12 else 10
    y += pitch / 2 + size * 0.35
    depth = row.name.count("/") - history.rows[0].name.count("/")
    x = MARGIN + 4 + 10 * min(depth, DEEPEST_INDENT)
    name = clip(row.name.rpartition("/")[2], int((LEFT - x) / (size * 0.62)))
    page.text(x, y, name, font_size=size, font_weight=400 if depth else 700)
    figures = f"{len(row.turns):,}", span(row.time(*IN_TURN)), spending.cost(history.usage[row.name])
    for figure, inset in zip(figures, FIGURES.values(), strict=True):
        page.text(WIDTH - MARGIN - inset, y, figure, FAINT, font_size=size, text_anchor="end")


def _stretches(page: Page, row: Activity, axis: Axis, y: float, pitch: int) -> None:
    """Even the shortest gets a pixel, but each pixel gets each colour once, and trouble goes on top."""
    painted: dict[Doing, float] = {}
    turn_ends = set(row.turns)
    for start, end, doing, note in sorted(row.stretches, key=lambda each: each.doing):
        left, right = axis.x(start), axis.x(end)
        if right <= painted.get(doing, 0) or (doing is Doing.STARTING and right - left < 1):
            continue
        painted[doing] = right = max(right, left + 1)
        gap = 1 if end in turn_ends and right - left > 3 else 0
        label, colour = LOOKS[doing]
        height = pitch * (0.7 if doing >= Doing.STARTING else 0.4)
        tip = f"{row.name}, {local(start, '%H:%M:%S')}: {span(end - start)} {label}"
        tip += f": {note}" if note else ""
        page.rect(left, y + (pitch - height) / 2, right - left - gap, height, colour, tip)


def _marks(page: Page, row: Activity, axis: Axis, y: float, pitch: int) -> None:
    """Those that would hide an earlier one are left out."""
    taken = 0.0
    for at in row.notices:
        if (x := axis.x(at)) >= taken:
            _notice(page, x, y - 2, f"turn cap notice at {local(at, '%H:%M:%S')}")
            taken = x + MARK_GAP
    taken = 0.0
    places = [axis.x(digest.at) for digest in row.digests]
    for (at, size), x, following in zip(row.digests, places, [*places[1:], RIGHT + LABEL_GAP], strict=False):
        if x >= taken:
            _digest(page, x, y + pitch / 2, f"digest of {size:,} messages at {local(at, '%H:%M:%S')}")
            taken = x + MARK_GAP
            if following - x >= LABEL_GAP:
                label = f"{size:,}"
                page.add(
                    "rect",
                    x=x + 6,
                    y=y + pitch / 2 - 5,
                    width=6.5 * len(label) + 4,
                    height=10,
                    rx=3,
                    fill="#fff",
                )
                page.text(x + 8, y + pitch / 2 + 3.3, label, INK, font_size=9, font_weight=700)


def _notice(page: Page, x: float, y: float, tip: str = "") -> None:
    page.add("path", tip, d=f"M{x - 5:.1f} {y:.1f}h10l-5 10z", fill=NOTICE, stroke="#fff")


def _digest(page: Page, x: float, y: float, tip: str = "") -> None:
    page.add("path", tip, d=f"M{x - 5.5:.1f} {y:.1f}l5.5-5.5 5.5 5.5-5.5 5.5z", fill=DIGEST, stroke="#fff")
