"""The bottom of the picture: a row of bars for each session."""

from collections import defaultdict

from acpmux_actors.cli.timeline.activity import Activity, Doing
from acpmux_actors.cli.timeline.history import History, LandingMark
from acpmux_actors.cli.timeline.landing import draw_marks
from acpmux_actors.cli.timeline.overview import LOOKS, span
from acpmux_actors.cli.timeline.svg import FAINT, INK, LEFT, MARGIN, RIGHT, STRIPE, WIDTH, Axis, Page, local
from acpmux_actors.view import spending
from acpmux_actors.view.text import clip, count

ROWS_PER_AXIS = 50  # the times are repeated, so that they are never far away
NOTICE, DIGEST = "#f2600c", "#5b3fb8"
MARK_GAP, LABEL_GAP = 7, 34
DEEPEST_INDENT = 6
FIGURES = {"turns": 134, "in turns": 76, "cost": 0}  # how far from the right margin each ends
IN_TURN = [doing for doing in Doing if doing >= Doing.WORKING]


def draw_bars(page: Page, history: History, axis: Axis, y: float) -> float:
    lanes, landings = history.lanes, defaultdict[str, list[LandingMark]](list)
    for mark in history.landings:
        landings[mark.name].append(mark)
    page.text(MARGIN, y, "Sessions", font_size=14, font_weight=700)
    _notice(page, LEFT + 5, y - 9)
    page.text(LEFT + 16, y, count(sum(len(lane.notices) for lane in lanes), "turn cap notice"), FAINT)
    _digest(page, LEFT + 175, y - 4)
    digests = count(sum(len(lane.digests) for lane in lanes), "digest")
    page.text(LEFT + 186, y, f"{digests} of several messages", FAINT)
    for title, inset in FIGURES.items():
        page.text(WIDTH - MARGIN - inset, y, title, FAINT, text_anchor="end")
    pitch = 26 if len(lanes) <= 12 else 16 if len(lanes) <= 60 else 12
    y += 14
    for first in range(0, len(lanes), ROWS_PER_AXIS):
        block = lanes[first : first + ROWS_PER_AXIS]
        for row in range(0, len(block), 2):
            page.rect(MARGIN, y + row * pitch, WIDTH - 2 * MARGIN, pitch, STRIPE)
        axis.draw_grid(page, y, len(block) * pitch)
        for lane in block:
            _labels(page, lane, history, y, pitch)
            _stretches(page, lane, axis, y, pitch)
            _marks(page, lane, axis, y, pitch)
            draw_marks(page, landings[lane.name], axis, y + pitch / 2)
            y += pitch
        axis.draw_labels(page, y + 14)
        y += 22
    return y


def _labels(page: Page, lane: Activity, history: History, y: float, pitch: int) -> None:
    size = 12 if pitch > 12 else 10
    y += pitch / 2 + size * 0.35
    depth = lane.name.count("/") - history.lanes[0].name.count("/")
    x = MARGIN + 4 + 10 * min(depth, DEEPEST_INDENT)
    name = clip(lane.name.rpartition("/")[2], int((LEFT - x) / (size * 0.62)))
    page.text(x, y, name, font_size=size, font_weight=400 if depth else 700)
    figures = f"{len(lane.turns):,}", span(lane.time(*IN_TURN)), spending.cost(history.usage[lane.name])
    for figure, inset in zip(figures, FIGURES.values(), strict=True):
        page.text(WIDTH - MARGIN - inset, y, figure, FAINT, font_size=size, text_anchor="end")


def _stretches(page: Page, lane: Activity, axis: Axis, y: float, pitch: int) -> None:
    """Even the shortest gets a pixel, but each pixel gets each colour once, and trouble goes on top."""
    painted: dict[Doing, float] = {}
    turn_ends = set(lane.turns)
    for start, end, doing, note in sorted(lane.stretches, key=lambda each: each.doing):
        left, right = axis.x(start), axis.x(end)
        if right <= painted.get(doing, 0) or (doing is Doing.STARTING and right - left < 1):
            continue
        painted[doing] = right = max(right, left + 1)
        gap = 1 if end in turn_ends and right - left > 3 else 0
        label, colour = LOOKS[doing]
        height = pitch * (0.7 if doing >= Doing.STARTING else 0.4)
        tip = f"{lane.name}, {local(start, '%H:%M:%S')}: {span(end - start)} {label}"
        tip += f": {note}" if note else ""
        page.rect(left, y + (pitch - height) / 2, right - left - gap, height, colour, tip)


def _marks(page: Page, lane: Activity, axis: Axis, y: float, pitch: int) -> None:
    """Those that would hide an earlier one are left out."""
    taken = 0.0
    for at in lane.notices:
        if (x := axis.x(at)) >= taken:
            _notice(page, x, y - 2, f"turn cap notice at {local(at, '%H:%M:%S')}")
            taken = x + MARK_GAP
    taken = 0.0
    places = [axis.x(digest.at) for digest in lane.digests]
    for (at, size), x, following in zip(lane.digests, places, [*places[1:], RIGHT + LABEL_GAP], strict=False):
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
