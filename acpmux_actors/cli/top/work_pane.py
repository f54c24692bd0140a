"""What can take the transcript's place: a tree's tasks, or the selected session's diff."""

from collections.abc import Iterable, Iterator
from itertools import groupby

from acpmux_actors.cli.top.pager import Pager, PagerLine, laid_out
from acpmux_actors.client.results import Diff, Tasks
from acpmux_actors.view import board, patches, words
from acpmux_actors.view.text import Line

WIDEST_NAME = 24


class WorkPane(Pager):
    subject: object = None

    def show(self, subject: object, lines: Iterable[Line]) -> None:
        """It keeps its place while the subject is the same."""
        self.lines = [*laid_out(lines), PagerLine([])]
        self._go_to(self.top if subject == self.subject else (0, 0))
        self.subject = subject


def diff_lines(diff: Diff) -> Iterator[Line]:
    for caution in patches.cautions(diff):
        yield [(caution, "yellow")]
    yield from patches.stat_lines(diff)
    yield []
    yield from patches.patch_lines(diff.patch or "")


def task_lines(tasks: Tasks | None, doing: dict[str, Line]) -> Iterator[Line]:
    """By state, with those that need the person first. `doing` is for the running, by name."""
    if not (tasks and tasks.tasks):
        yield [("This tree has no tasks.", "dim")]
        return
    order = [*board.STATES]
    listed = sorted(tasks.tasks, key=lambda task: order.index(task.state))
    width = min(WIDEST_NAME, max(map(len, board.within_tree([task.name for task in listed]))))
    for number, (state, group) in enumerate(groupby(listed, lambda task: task.state)):
        members, (badge, style) = [*group], words.TASK_STATUSES[state].badge
        yield from [[]] * bool(number)
        yield [(badge, style), (f"  {len(members):,}", "dim")]
        for task in members:
            (name,) = board.within_tree([task.name])
            commit = f"{board.short(task.commit)} " if task.commit else ""
            detail = doing.get(task.name) if state == "running" else None
            yield [f"  {name:{width}}  ", (commit, "dim"), *(detail or [board.detail(task, tasks)])]
