"""What agents are told about tasks and landing. Each text has a bounded size."""

from collections import Counter
from collections.abc import Callable, Collection

from acpmux_actors.core import names
from acpmux_actors.core.landing import LandingState, Trial
from acpmux_actors.core.report import quoted
from acpmux_actors.core.tasks import STUCK, Task
from acpmux_actors.protocol.jobs import Conflict

SEE_LIST = "ListTasks has them."
DELETED = "Your last turn's work has not been handed in. Call Finish when your changes are complete."
SUMMARY_CHARS = 12_000
OUTPUT_CHARS = 3_000

NO_FINISH = (
    "Your turn ended without Finish, so your task is still open and its work has not been handed in. "
    "If work remains, go on with it. Then call Finish with a summary, or with `blocked` if you cannot go on."
)
CUT_OFF = "Your last turn was cut off, and your task is still open. Go on with it, and then call Finish."
FINISH_AGAIN = "Then call Finish again, with a summary of all your work, which replaces the last."


def lines_within(tasks: list[Task], line_of: Callable[[Task], str], rest: str) -> list[str]:
    room, lines = SUMMARY_CHARS, list[str]()
    for line in map(line_of, tasks):
        if (room := room - len(line)) < 0:
            return [*lines, f"...and {len(tasks) - len(lines):,} more. {rest}"]
        lines.append(line)
    return lines


def task_line(task: Task, most: int) -> str:
    marks = ["changed nothing"] * task.changed_nothing + ["unjudged"] * task.unjudged
    marks += [f"removed or skipped tests: {quoted(names.listed(task.lost_tests, 3))}"] * bool(task.lost_tests)
    marks += ["until your own work has landed"] * (task.is_held and task.state == "waiting")
    words = task.summary if task.state == "done" else task.reason
    line = f"- {task.name.rpartition('/')[2]}: {task.state}" + (f" ({'; '.join(marks)})" if marks else "")
    return f"{line}: {quoted(words, most)}" if words else line


def board_summary(
    tasks: list[Task], landing: LandingState | None, can_go_on: bool, paused: Collection[str]
) -> str:
    counts = Counter(task.state for task in tasks)
    stuck = [task for task in tasks if task.state in STUCK]
    lines = [f"Your tasks: {', '.join(f'{count:,} {state}' for state, count in counts.items())}."]
    if stuck:
        lines.append(
            "SendMessage answers a blocked task. UpdateTask retries or cancels a blocked or failed one. "
            "What comes after those waits until then."
        )
    if paused:
        own = names.listed(sorted(name.rpartition("/")[2] for name in paused))
        lines.append(f"These are paused, and stay as they are until the person resumes them: {own}.")
    if can_go_on:
        lines.append("The others go on. End your turn when you have dealt with this: you are woken again.")
    elif not stuck:
        lines.append(
            "None is left to do. If the goal is not yet met, add more. Otherwise end with your result."
        )
    lines += result_lines(landing) if landing and landing.is_made else []
    others = [task for task in tasks if task.state not in STUCK]
    each = lines_within(
        stuck + others, lambda task: task_line(task, 1_500 if task.state in STUCK else 300), SEE_LIST
    )
    return "\n".join([*lines, "Quoted words are the workers'.", *each])


def result_lines(landing: LandingState) -> list[str]:
    lines = [f"Finished work is on the branch {landing.branch}, which the person will merge."]
    if verdict := landing.verdict:
        lines.append(f"The check {'passes' if verdict.passes else 'fails'} there{_counts(verdict)}.")
        lines += [] if verdict.passes else [output_of(verdict)]
    if landing.lost_tests:
        lost = quoted(names.listed(landing.lost_tests))
        lines.append(f"These tests were failing, and are now gone or skipped: {lost}")
    return lines


def _counts(run: Trial) -> str:
    return f": {run.tests[0]:,} tests pass and {run.tests[1]:,} fail" if run.tests else ""


def output_of(run: Trial, most: int = OUTPUT_CHARS) -> str:
    shown = run.output[-most:].strip().replace("\n", "\n> ")
    title = f"The end of the check's output (all of it is in {run.log})" if run.log else "It could not be run"
    return f"{title}:\n> {shown}"


def predecessors(tasks: list[Task]) -> str:
    lines = lines_within(tasks, lambda task: task_line(task, 2_000), SEE_LIST)
    return "\n".join(
        ["Your task comes after these, which are done. The quoted words are their workers'.", *lines]
    )


def broke(run: Trial) -> str:
    tests = f"It broke these tests: {quoted(names.listed(run.broken, 20))}\n" if run.broken else ""
    return f"The check fails with your change on top of the work that has landed.\n{tests}{output_of(run)}"


def conflicted(files: list[str]) -> str:
    return f"Your change conflicts with work that has landed, in {quoted(names.listed(files, 20))}."


def not_landed(attempts: int, why: str, conflicts: list[str], broken: list[str]) -> str:
    """Listings show only its first line."""
    fault = "conflicts in" if conflicts else "breaks" if broken else "did not land"
    what = f" {quoted(names.listed(conflicts or broken, 3), 300)}" if conflicts or broken else ""
    return f"its work {fault}{what} after {attempts} attempt{'s' * (attempts != 1)}\n{why}"


def sent_back(why: str, conflicts: list[Conflict], error: str, attempts_left: int, is_merged: bool) -> str:
    """`is_merged` is false if its work could not be committed, so that no merge was tried."""
    lines = [f"Your work has not landed. {why}"]
    if error:
        lines.append(f"The landed work could not be merged into your worktree: {error}")
    elif is_merged and not conflicts:
        lines.append(
            "Your worktree has all the landed work too. Fix this there, and do not remove or skip tests."
        )
    if marked := [each.path for each in conflicts if each.has_markers]:
        lines.append(
            "The landed work is merged into your worktree, with conflict markers in "
            f"{quoted(names.listed(marked, 50))}. Edit each so that it keeps what both sides meant, and has "
            "no markers."
        )
    for each in [each for each in conflicts if not each.has_markers][:20]:
        mine, theirs = (f"is at {path}" if path else "deletes it" for path in (each.mine, each.theirs))
        lines.append(
            f"{quoted(each.path)} conflicts and has no markers. Your version {mine}; the landed one "
            f"{theirs}. "
            'Name it in Finish\'s `keep` as "mine", "theirs", or "file" for the file as you leave it.'
        )
    no_git = " You need no git command." * (bool(conflicts) or (is_merged and not error))
    return "\n".join([*lines, f"{FINISH_AGAIN}{no_git} Attempts left: {attempts_left}."])


def unlanded(files: list[str]) -> str:
    return (
        f"Your worktree has changes that have not landed: {quoted(names.listed(files))}. "
        "The person gets only what lands. Call Finish to hand them in, or undo them."
    )


def failing_tip(verdict: Trial) -> str:
    return (
        f"Nobody is at work, and the check still fails on the result{_counts(verdict)}. Your worktree has "
        "the landed work. Fix it there and call Finish, or add tasks. Do not remove or skip tests. If it "
        f"cannot be done, call Finish with `blocked` and say why.\n{output_of(verdict)}"
    )
