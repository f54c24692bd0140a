"""The demo's story, a line at a time. On a terminal, a picture of the tree moves below it."""

from collections.abc import Iterable, Iterator
from typing import Self

from acpmux_actors.cli import output
from acpmux_actors.client.results import Event, Tasks
from acpmux_actors.harness.demo.promises import Promise
from acpmux_actors.harness.demo.tally import MESSAGE, NOTICE, REPORT, DemoTally
from acpmux_actors.view import board, words
from acpmux_actors.view.text import Span, now_ms, one_line
from acpmux_actors.view.transcript import LogReader

Spans = list[Span]
Beat = tuple[str, int, Spans]  # what makes it new, its time, and its words

SLOTS_EVERY_MS = 1_000  # where there is no picture
DIGEST_LINES = 3
BAR_CELLS = 20
TASKS_IN_A_ROW = 6
INDENT = " " * 8


class DemoView:
    def __init__(self) -> None:
        self._told: set[str] = set()
        self._slots_told_at = 0
        self._reader, self._began = LogReader(), 0  # of the second half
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

    def show(self, tally: DemoTally) -> None:
        for key, at, said in _story(tally):
            if key not in self._told:
                self._told.add(key)
                self._print([_stamp(tally.began, at), *said])
        if self._live:
            self._draw(_picture(tally))
        elif tally.holders and tally.now >= self._slots_told_at + SLOTS_EVERY_MS:
            self._slots_told_at = tally.now
            self._print([_stamp(tally.began, tally.now), *_slots(tally, "#", ".")])

    def begin_landing(self) -> None:
        self._print(["\n", ("Now tasks, in a scratch git repository with real tests.", "bold"), "\n"])

    def show_landing(self, events: list[Event], tasks: Tasks) -> None:
        for event in events:
            self._began = self._began or event.at
            passage, stamp = self._reader.read(event), _stamp(self._began, event.at)
            if event.kind == "turn_result" and "plan" not in self._told:
                self._told.add("plan")
                plan = f"The coordinator adds {len(tasks.tasks)} tasks, and ends its turn."
                self._print(
                    [stamp, f"{plan}\n{INDENT}From here on the daemon starts, checks and lands them."]
                )
            elif passage and event.kind in ("landed", "sent_back"):
                self._print([stamp, f"{passage.subject:13}", (passage.text, passage.style)])
        self._draw(_board_picture(tasks))

    def conclude(self, source: str, promises: list[Promise]) -> None:
        self._draw([])
        width = max(len(promise.claim) for promise in promises)
        self._print(["\n", (f"Checked against {source}:", "bold")])
        for kept, claim, evidence in promises:
            mark = ("  ok    ", "green") if kept else ("FAILED  ", "red")
            self._print([mark, f"{claim:{width}}  ", (evidence, "dim")])

    def _draw(self, picture: Iterable[Spans]) -> None:
        if self._live:
            from rich.text import Text

            spans = (span for line in picture for span in ("\n", *line))
            self._live.update(Text.assemble(*spans, no_wrap=True, overflow="crop"), refresh=True)

    def _print(self, line: Spans) -> None:
        if self._live:
            from rich.text import Text

            self._live.console.print(Text.assemble(*line))
        elif not output.as_json():
            output.stdout.line(*line)


def _stamp(began: int, at: int) -> Span:
    return f"{(at - began) / 1000:5.1f} s ", "dim"


def _story(tally: DemoTally) -> Iterator[Beat]:
    root, orders = tally.root, [turn for turn in tally.turns if turn.got("person")]
    if orders:
        yield "hiring", orders[0].started_at, [f"{root} spawns teams, and each spawns its own workers."]
    if len(orders) < 2:
        return
    turn = orders[1]
    cap = f"{(turn.cap_ms or 0) / 1000:g} s"
    sharing = f"{len(tally.lanes)} agents share {tally.capacity} slots."
    yield "work", turn.started_at, [f"{sharing} {root} starts them, in a turn capped at {cap}."]
    if messages := turn.got(MESSAGE):
        yield (
            "steer",
            messages[0].at,
            [f"Their messages steer into {root}'s turn, which keeps it from ending."],
        )
    for notice in turn.got(NOTICE):
        said = f"After {len(messages)} messages {root} is past its cap, so the rest are held."
        said += f"\n{INDENT}It gets one notice, which rounds the cap up to minutes:"
        first, _, rest = one_line(notice.text).partition("; ")
        yield notice.prompt_id, notice.at, [said, (f"\n{INDENT}  {first};\n{INDENT}  {rest}", "yellow")]
    if digest := tally.after_capped:
        sizes = f"{len(digest.got(MESSAGE))} messages and {len(digest.got(REPORT))} reports"
        line: Spans = [f"{root} ends its turn, and gets ", ("one digest", "bold"), f" of {sizes}:"]
        for each in digest.got(MESSAGE)[:DIGEST_LINES]:
            line.append((f"\n{INDENT}  {each.sender}: {one_line(each.text)}", "cyan"))
        yield "digest", digest.started_at, [*line, (f"\n{INDENT}  ...", "cyan")]


def _slots(tally: DemoTally, used: str, free: str) -> Spans:
    count = len(tally.holders)
    return [
        "slots ",
        (used * count, "green"),
        (free * (tally.capacity - count), "dim"),
        f" {count:2} of {tally.capacity} in use, {len(tally.waiting)} waiting",
    ]


def _picture(tally: DemoTally) -> Iterator[Spans]:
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
        _, team, *worker = name.split("/")
        rows.setdefault(team, [INDENT]).append(
            (f"{mark} {worker[0]:8}" if worker else f"{mark} {team + '/':9}", style)
        )
    yield from rows.values()
    yield [INDENT, ("● holds a slot", "green"), ("   ○ waits for one", "yellow"), ("   · idle", "dim")]


def _board_picture(tasks: Tasks) -> Iterator[Spans]:
    marks: Spans = [
        (f"{words.TASK_STATUSES[task.state].sign} {task.name.rpartition('/')[2]:9}", board.STATES[task.state])
        for task in tasks.tasks
    ]
    for start in range(0, len(marks), TASKS_IN_A_ROW):
        yield [INDENT, *marks[start : start + TASKS_IN_A_ROW]]
    yield [INDENT, (board.counts(tasks), "dim")]
    yield [INDENT, (board.checking(tasks, now_ms()), "cyan")]
