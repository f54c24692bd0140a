"""What a tree's work has come to: what landed, what did not, and what stands in the way."""

from collections.abc import Iterator

from acpmux_actors.client.results import Event, Tasks, Waited
from acpmux_actors.core.names import is_within
from acpmux_actors.view import board
from acpmux_actors.view.board import SHOWN
from acpmux_actors.view.text import Line, count, one_line, parts, some


def ask_to_finish(name: str) -> str:
    return f"acpmux send {name} 'Call Finish to hand in your changes.'"


class WorkOutcome:
    """Of the subtree `top`. `news` are its root's events of the kinds in `board.NEWS`."""

    def __init__(self, top: str, waited: Waited, tasks: Tasks, news: list[Event]) -> None:
        self._top, self._waited, self._board = top, waited, tasks
        self._own = [task for task in tasks.tasks if is_within(task.name, top)]
        self._open = [task for task in board.open_tasks(tasks) if is_within(task.name, top)]
        self._landed = [each.msg for each in news if each.kind == "landed" and is_within(each.msg.name, top)]
        self._sent_back = board.last_sent_back(news)

    def lines(self) -> Iterator[Line]:
        """The last span of each may be cut."""
        tasks, branch = self._board, one_line(self._board.branch or "the result")
        landed: list[Line] = [
            [(board.short(each.commit), "dim"), each.name, board.first_line(each.summary)]
            for each in self._landed
        ]
        done = [task for task in self._own if task.state == "done" and not task.commit]
        undone = [*self._open, *(task for task in self._own if task.state == "cancelled")]
        yield []
        yield from self._section(f"Landed on {branch}", landed)
        yield from self._section(
            "Done, with no change" if tasks.branch else "Done",
            [[task.name, board.first_line(task.summary)] for task in done],
        )
        yield from self._section(
            "Not done", [[task.name, board.state(task), board.detail(task, tasks)] for task in undone]
        )
        blocked = (task.name for task in self._open if task.state == "blocked")
        yield from self._section(
            "Last sent back, before it was blocked",
            [[name, board.fault(self._sent_back[name])] for name in blocked if name in self._sent_back],
        )
        yield from self._section(
            "Changes that have not landed",
            [[name, some(files)] for name, files in self._waited.unlanded.items()],
        )
        if tasks.branch:
            said, style = parts(board.verdict(tasks))
            yield [(f"{'On' if landed else 'Nothing has landed. On'} {branch} {said}.", style)]
        if unjudged := sum(each.get("unjudged", False) for each in self._landed) * (not tasks.passes):
            yield [(f"{count(unjudged, 'change')} landed unjudged.", "yellow")]
        lost = {test for each in self._landed for test in each.get("lostTests", ())} | {*tasks.lost_tests}
        yield from self._section(
            "Tests that are gone or skipped", [[one_line(each)] for each in sorted(lost)], " --json"
        )
        yield from self._section("Flaky tests", [[one_line(each)] for each in tasks.flaky], " --json")

    def _section(self, title: str, rows: list[Line], options: str = "") -> Iterator[Line]:
        """`options` make `task ls` show the rest."""
        if not rows:
            return
        yield [(f"{title}:", "bold")]
        shown = [list(map(parts, row)) for row in rows[:SHOWN]]
        widths = [max(len(text) for text, _ in column) + 2 for column in zip(*shown, strict=True)]
        for *padded, last in shown:
            yield [
                "  ",
                *((text.ljust(size), style) for (text, style), size in zip(padded, widths, strict=False)),
                last,
            ]
        if rows[SHOWN:]:
            yield [(f"  {board.more(len(rows) - SHOWN, self._top, options)}", "dim")]

    def obstacle(self) -> tuple[str, str] | None:
        """Why it is not done and what to do, if the cause lies in its tasks or its result."""
        tasks, top, reason = self._board, self._top, self._waited.reason or ""
        if not (obstacle := self._waited.obstacle):
            return None
        match obstacle.kind:
            case "task":
                stuck = (task for task in self._open if task.state in ("failed", "blocked"))
                task = next((task for task in stuck if task.name == obstacle.task), None)
                return (board.heading(task), board.remedy(task)) if task else None
            case "pause":
                return reason, f"Go on with `acpmux session resume {obstacle.task}`, or cancel its task."
            case "landing":
                return reason, f"Then go on with `acpmux wait {top} --tree`."
            case "sent_back":
                return board.cause(reason), f"See `acpmux last {top}`. Go on with `acpmux send {top} TEXT`."
            case "check":
                return "the check fails", f"Its output is in {one_line(tasks.log)}\n{board.repair(top)}"
            case "lost_tests":
                return (
                    "tests that were failing are gone or skipped",
                    f"Decide with `acpmux merge {top}`.",
                )
            case "not_handed_in":
                return reason, f"Next: {ask_to_finish(top)}"
