"""The words for a tree's tasks, its result branch and its check."""

from collections import Counter
from collections.abc import Iterable

from acpmux_actors.client.results import Event, Tasks, TaskView
from acpmux_actors.core.limits import MOST_TESTS
from acpmux_actors.core.names import root_of
from acpmux_actors.view import words
from acpmux_actors.view.text import Span, count, duration, one_line, parts, some

SHOWN = 20  # of any list that may be thousands long
NEWS = ("landed", "sent_back")  # the kinds of a root's events that say what became of work
# Each state's style, in the order in which a person cares.
STATES = {
    "failed": "red",
    "blocked": "yellow",
    "running": "green",
    "landing": "cyan",
    "ready": "yellow",
    "waiting": "dim",
    "done": "dim",
    "cancelled": "dim",
}


def short(commit: str | None) -> str:
    return (commit or "")[:7]


def within_tree(names: list[str]) -> list[str]:
    """Without the root's name before each."""
    return [name.partition("/")[2] or name for name in names]


def first_line(text: str | None) -> str:
    return one_line((text or "").strip().partition("\n")[0])


def open_tasks(board: Tasks) -> list[TaskView]:
    still = [task for task in board.tasks if task.state not in ("done", "cancelled")]
    return sorted(still, key=lambda task: list(STATES).index(task.state))


def state(task: TaskView) -> Span:
    return task.state, STATES[task.state]


def progress(board: Tasks) -> str:
    """Empty if there are no tasks, as is the next."""
    done = sum(task.state == "done" for task in board.tasks)
    return f"{done:,} of {count(len(board.tasks), 'task')} done" if board.tasks else ""


def counts(board: Tasks) -> str:
    tally = Counter[str](task.state for task in board.tasks)
    others = [f"{tally[each]:,} {each}" for each in STATES if tally[each] and each != "done"]
    return ", ".join([progress(board), *others])


def detail(task: TaskView, board: Tasks | None) -> Span:
    """What it did, or what it waits for."""
    if task.paused:
        return f"paused: {one_line(task.paused)}", "yellow"
    if task.limit:
        return words.limit(task.limit)
    match task.state:
        case "done":
            marks = ["changed nothing"] * task.changed_nothing + ["unjudged"] * task.unjudged
            lost = len(task.lost_tests)
            marks += [f"lost {'at least ' * (lost >= MOST_TESTS)}{count(lost, 'test')}"] * bool(lost)
            return "".join(f"({mark}) " for mark in marks) + first_line(task.summary)
        case "waiting":
            return f"after {some(within_tree(task.after) or ['its adder has landed'])}", "dim"
        case "ready":
            return "waits to start", "dim"
        case "landing":
            is_checked = board and board.checking and task.name in board.checking.changes
            return "in the check" if is_checked else "waits to land", "cyan"
        case "running":
            return f"sent back {count(task.attempts, 'time')}" if task.attempts else "", "yellow"
    return cause(task.reason), STATES[task.state]


def cause(told: str | None) -> str:
    """The start of what an author was told, as it is said to someone else."""
    return first_line(told).replace("Your change", "Its change").replace("your change", "its change")


def heading(task: TaskView) -> str:
    return f"the task {task.name} {'is blocked' if task.state == 'blocked' else 'failed'}"


def repair(root: str) -> str:
    """For a result that fails its check."""
    return f"Add work with `acpmux task add {root} NAME BRIEF`, or merge it with --force."


def remedy(task: TaskView, has_worker: bool = True) -> str:
    """For one that is blocked or has failed. An imported one may be blocked before it has begun."""
    if task.state == "blocked" and has_worker:
        return f"Answer with `acpmux send {task.name} TEXT`, or `acpmux task cancel` it."
    return f"Try again with `acpmux task retry {task.name} [TEXT]`, or cancel it."


def fault(sent_back: Event) -> str:
    if files := sent_back.msg.get("conflicts"):
        return f"it conflicts in {some(files, 3)}"
    if broken := sent_back.msg.get("broken"):
        return f"it breaks {some(broken, 3)}"
    return cause(sent_back.msg.reason)


def last_sent_back(news: Iterable[Event]) -> dict[str, Event]:
    """From a root's log, by author: unless work of theirs has landed since."""
    latest = {each.msg.name: each for each in news if each.kind in ("landed", "sent_back")}
    return {name: each for name, each in latest.items() if each.kind == "sent_back"}


def tests(passed: int | None, failed: int | None) -> str:
    """To follow a verdict. Empty if the check gave no report."""
    if passed is None:
        return ""
    return f" ({failed:,} of {count(passed + failed, 'test')})" if failed else f" ({count(passed, 'test')})"


def verdict(board: Tasks) -> Span:
    if board.passes is None:
        return "not checked yet" if board.check else "there is no check", "dim"
    word, style = ("passes", "green") if board.passes else ("fails", "red")
    return f"the check {word}{tests(board.tests_passed, board.tests_failed)}", style


def checking(board: Tasks, now: int) -> str:
    """Empty unless a check runs, or is due."""
    if not (run := board.checking):
        return ""
    if run.since > now:
        return f"check {run.number} starts in {duration(run.since - now)}"
    what = some(within_tree(run.changes), 3) or "the result"
    return f"check {run.number} running {duration(now - run.since)} on {what}"


def result_lines(board: Tasks, now: int) -> list[Span]:
    """Empty in a tree that does not land."""
    if not board.branch:
        return []
    said, style = parts(verdict(board))
    lines = [
        (f"{one_line(board.branch)} at {short(board.tip)}: {said}", style),
        (checking(board, now), "cyan"),
        (one_line(board.waiting or ""), "yellow"),
        (f"flaky: {some(board.flaky)}" * bool(board.flaky), "yellow"),
        (f"gone or skipped: {some(board.lost_tests)}" * bool(board.lost_tests), "yellow"),
    ]
    return [line for line in lines if line[0]]


def more(number: int, name: str, options: str = "") -> str:
    return f"and {number:,} more: `acpmux task ls {root_of(name)}{options}`"
