"""The demo's story, a line at a time. On a terminal, a picture of the tree moves below it."""

from collections.abc import Iterator
from typing import Self

from acpmux_actors.cli import output
from acpmux_actors.harness.demo.promises import Promise
from acpmux_actors.harness.demo.tally import MESSAGE, NOTICE, REPORT, Tally
from acpmux_actors.view.text import Span, one_line

Spans = list[Span]
Beat = tuple[str, int, Spans]  # what makes it new, its time, and its words

SLOTS_EVERY_MS = 1_000  # where there is no picture
DIGEST_LINES = 3
BAR_CELLS = 20
INDENT = " " * 8


class DemoView:
    def __init__(self) -> None:
        self._told: set[str] = set()
        self._slots_told_at = 0
        self._live = None
        if output.stdout.is_terminal and not output.as_json():
            from rich.console import Console
            from rich.live import Live

            if not (console := Console(highlight=False)).is_dumb_terminal:
                self._live = Live(console=console, auto_refresh=False, transient=True)

    def __enter__(self) -> Self:
        if self._live:
            self._live.start()
        self._print([("A scripted swarm, on a real daemon in a scratch home.", "bold")])
        self._print([])
        return self

    def __exit__(self, *exception: object) -> None:
        if self._live:
            self._live.stop()

    def show(self, tally: Tally) -> None:
        for key, at, words in _story(tally):
            if key not in self._told:
                self._told.add(key)
                self._print([_stamp(tally, at), *words])
        if self._live:
            from rich.text import Text

            spans = (span for line in _picture(tally) for span in ("\n", *line))
            self._live.update(Text.assemble(*spans, no_wrap=True, overflow="crop"), refresh=True)
        elif tally.holders and tally.now >= self._slots_told_at + SLOTS_EVERY_MS:
            self._slots_told_at = tally.now
            self._print([_stamp(tally, tally.now), *_slots(tally, "#", ".")])

    def conclude(self, tally: Tally, promises: list[Promise]) -> None:
        width = max(len(promise.claim) for promise in promises)
        lines: list[Spans] = [
            [],
            [(f"Checked against the {tally.events:,} events in the run's log:", "bold")],
        ]
        for kept, claim, evidence in promises:
            mark = ("  ok    ", "green") if kept else ("FAILED  ", "red")
            lines.append([mark, f"{claim:{width}}  ", (evidence, "dim")])
        if all(promise.kept for promise in promises):
            lines += [[], ["Now with a real agent: ", ('acpmux run --coordinator "your task"', "cyan")]]
        output.stdout.lines(lines)

    def _print(self, line: Spans) -> None:
        if self._live:
            from rich.text import Text

            self._live.console.print(Text.assemble(*line))
        elif not output.as_json():
            output.stdout.line(*line)


def _stamp(tally: Tally, at: int) -> Span:
    return f"{(at - tally.began) / 1000:5.1f} s ", "dim"


def _story(tally: Tally) -> Iterator[Beat]:
    root, orders = tally.root, [turn for turn in tally.turns if turn.got("person")]
    if orders:
        yield "hiring", orders[0].started_at, [f"{root} spawns teams, and each spawns its own lanes."]
    if len(orders) < 2:
        return
    turn = orders[1]
    cap = f"{(turn.cap_ms or 0) / 1000:g} s"
    sharing = f"{len(tally.lanes)} lanes share {tally.capacity} slots."
    yield "work", turn.started_at, [f"{sharing} {root} starts them, in a turn capped at {cap}."]
    if messages := turn.got(MESSAGE):
        yield (
            "steer",
            messages[0].at,
            [f"Their messages steer into {root}'s turn, which keeps it from ending."],
        )
    for notice in turn.got(NOTICE):
        words = f"After {len(messages)} messages {root} is past its cap, so the rest are held."
        words += f"\n{INDENT}It gets one notice, which rounds the cap up to minutes:"
        first, _, rest = one_line(notice.text).partition("; ")
        yield notice.prompt_id, notice.at, [words, (f"\n{INDENT}  {first};\n{INDENT}  {rest}", "yellow")]
    if digest := tally.after_capped:
        sizes = f"{len(digest.got(MESSAGE))} messages and {len(digest.got(REPORT))} reports"
        line: Spans = [f"{root} ends its turn, and gets ", ("one digest", "bold"), f" of {sizes}:"]
        for each in digest.got(MESSAGE)[:DIGEST_LINES]:
            line.append((f"\n{INDENT}  {each.sender}: {one_line(each.text)}", "cyan"))
        yield "digest", digest.started_at, [*line, (f"\n{INDENT}  ...", "cyan")]


def _slots(tally: Tally, used: str, free: str) -> Spans:
    count = len(tally.holders)
    return [
        "slots ",
        (used * count, "green"),
        (free * (tally.capacity - count), "dim"),
        f" {count:2} of {tally.capacity} in use, {len(tally.waiting)} waiting",
    ]


def _picture(tally: Tally) -> Iterator[Spans]:
    yield [INDENT, *_slots(tally, "█ ", "· ")]
    if tally.turns and (turn := tally.turns[-1]).cap_ms:
        age = (turn.ended_at or tally.now) - turn.started_at
        filled, is_past = min(BAR_CELLS, BAR_CELLS * age // turn.cap_ms), age >= turn.cap_ms
        bar: Spans = [("━" * filled, "yellow" if is_past else "cyan"), ("─" * (BAR_CELLS - filled), "dim")]
        mail = f"{len(turn.got(MESSAGE))} messages in" + (f", {tally.unread} held" if is_past else "")
        yield [f"{INDENT}{tally.root:6}", *bar, f" turn at {age / 1000:.1f} s, {mail}"]
    yield []
    rows: dict[str, Spans] = {}
    waiting = tally.waiting
    for name in sorted(tally.lanes):
        mark, style = (
            ("●", "green") if name in tally.holders else ("○", "yellow") if name in waiting else ("·", "dim")
        )
        _, team, *lane = name.split("/")
        rows.setdefault(team, [INDENT]).append(
            (f"{mark} {lane[0]:8}" if lane else f"{mark} {team + '/':9}", style)
        )
    yield from rows.values()
    yield [INDENT, ("● holds a slot", "green"), ("   ○ waits for one", "yellow"), ("   · idle", "dim")]
