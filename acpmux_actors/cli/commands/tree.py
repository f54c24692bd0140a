"""Report what needs you, and how each tree stands."""

import click

from acpmux_actors.cli import output
from acpmux_actors.cli.commands.ls import NO_SESSIONS
from acpmux_actors.cli.params import connect, session_names
from acpmux_actors.cli.root import examples
from acpmux_actors.client.results import Summary, TaskView
from acpmux_actors.core.names import is_within, root_of
from acpmux_actors.view import board, spending, words
from acpmux_actors.view.reading import read_boards
from acpmux_actors.view.swarm import SwarmState, Unshown, Unstarted
from acpmux_actors.view.text import Span, now_ms

HEADER = [
    "SESSION",
    "STATUS",
    "LAST TURN",
    "HARNESS",
    "MODE",
    "MAIL",
    "USAGE",
    "COST",
    "CONTEXT",
    "CHANGES",
    "BRANCH",
    "HOST",
    "LATEST",
]
SPARE = ["USAGE", "BRANCH", "CONTEXT", "MODE", "LAST TURN", "CHANGES", "HARNESS", "HOST"]


@click.command(epilog=examples("acpmux tree", "acpmux tree lead/review"))
@click.argument("name", required=False, shell_complete=session_names)
def tree(name: str | None) -> None:
    """Report what needs you, then each tree's slots and how its sessions stand."""
    client = connect()
    top = None if name is None else client.summary(name).name
    swarm = read_boards(client, SwarmState(client.sessions(top and root_of(top))))
    swarm.take_requests(client.asked())
    swarm.offers = client.offers()
    needs = swarm.needs(top)
    if output.as_json():
        pending, offers = [n.request for n in needs if n.request], [n.offer for n in needs if n.offer]
        tasks = [task for task in swarm.tasks.values() if not top or is_within(task.name, top)]
        asked = {"pending": pending, "questions": [n.question for n in needs if n.question], "offers": offers}
        return output.print_json({"sessions": swarm.listed(top), **asked, "tasks": tasks})
    if not swarm.summaries:
        return output.note(NO_SESSIONS)
    output.stdout.line(("Needs you", "yellow") if needs else "Nothing needs you.")
    output.stdout.lines([f"  {need.line}\n", (f"    {need.remedy}", "dim")] for need in needs)
    for root, members in swarm.trees.items():
        output.stdout.line("\n", (root, "bold"), f": {' · '.join(swarm.tree_facts(members[0]))}")
        if work := swarm.boards.get(root):
            lines = filter(None, [board.counts(work), *board.result_lines(work, now_ms())])
            output.stdout.lines(output.stdout.fitted(["  ", line]) for line in lines)
        _print_members(swarm, [each for each in members if is_within(each.name, top or root)], top or root)
    return None


def _print_members(swarm: SwarmState, members: list[Summary], top: str) -> None:
    """Of the tasks that are over, and of those that have not begun, only so many."""
    parents = {each.parent for each in members}
    leaves = filter(None, (swarm.resting_task(each) for each in members[1:] if each.name not in parents))
    hidden = set([task.name for task in leaves if task.state in ("done", "cancelled")][: -board.SHOWN])
    rows, left_out = list[list[Span]](), len(hidden)
    for entry in swarm.with_unstarted([each for each in members if each.name not in hidden]):
        if isinstance(entry, Unshown):
            left_out += entry.number
            continue
        depth = entry.name.count("/") - top.count("/")
        cells = _task_cells(swarm, entry.task) if isinstance(entry, Unstarted) else _cells(swarm, entry)
        rows.append(["  " * depth + entry.name.rpartition("/")[2] if depth else entry.name, *cells])
    output.print_table(HEADER, rows, SPARE)
    if left_out:
        output.stdout.line((f"  {board.more(left_out, top)}", "dim"))


def _cells(swarm: SwarmState, summary: Summary) -> list[Span]:
    """Where work lands, the task's state and the result branch say more than a turn and a worktree do."""
    tasks = swarm.boards.get(root_of(summary.name))
    lands = bool(tasks and tasks.branch and (summary.name in swarm.tasks or not summary.parent))
    went_well = summary.last_outcome == "completed" and not summary.failure
    return [
        swarm.status_line(summary, now_ms()),
        "" if lands and went_well else words.outcome(summary),
        words.harness(summary),
        words.mode(summary),
        words.mail(summary),
        spending.counts(summary.usage),
        spending.cost(summary.usage),
        spending.context_share(summary.usage),
        words.changes(summary),
        "" if lands else summary.branch or "",
        summary.host or "",
        swarm.latest(summary),
    ]


def _task_cells(swarm: SwarmState, task: TaskView) -> list[Span]:
    return [board.state(task), *[""] * (len(HEADER) - 3), swarm.detail(task)]
