"""Add, list, cancel or retry a tree's tasks."""

import click

from acpmux_actors.cli import output
from acpmux_actors.cli.params import completing, connect, message, session_names
from acpmux_actors.cli.root import Group, examples
from acpmux_actors.client import Client, as_dict
from acpmux_actors.client.record import fields
from acpmux_actors.client.results import Tasks
from acpmux_actors.core.names import root_of
from acpmux_actors.view import board, words
from acpmux_actors.view.reading import read_boards
from acpmux_actors.view.swarm import SwarmState
from acpmux_actors.view.text import now_ms, some

NO_TASKS = "No tasks yet. Add one with `acpmux task add ROOT NAME BRIEF`."


def _boards(client: Client) -> dict[str, Tasks]:
    return read_boards(client, SwarmState(client.sessions())).boards


task_names = completing(
    lambda client, _: (task.name for each in _boards(client).values() for task in each.tasks)
)
task_argument = click.argument("name", shell_complete=task_names)
harness_option = click.option("-m", "--harness", metavar="HARNESS[/MODEL]", help="Which agent works on it.")


@click.group(cls=Group, epilog=examples('acpmux task add fix docs "Update the manual"', "acpmux task ls"))
def task() -> None:
    """Add, list, cancel or retry tasks. Each starts by itself, once it has a slot and what it comes after."""


@task.command(
    epilog=examples(
        'acpmux task add fix docs "Update the manual" --after api,cli',
        "acpmux task add fix port - -m codex < port.md",
    )
)
@click.argument("root", shell_complete=session_names)
@click.argument("name")
@click.argument("brief")
@click.option("--after", multiple=True, metavar="A,B", help="Tasks of yours that must be done first.")
@harness_option
def add(root: str, name: str, brief: str, after: tuple[str, ...], harness: str | None) -> None:
    """Add a task to a tree, and print its full name. BRIEF as - is read from stdin."""
    brief, client = message(brief), connect()
    top = client.summary(root_of(client.summary(root).name))
    earlier = [each.strip().removeprefix(f"{top.name}/") for each in ",".join(after).split(",")]
    harness, _, model = (harness or "").partition("/")
    wanted = fields(name=name, brief=brief, harness=harness or None, model=model or None)
    client.add_tasks(top.session_id, [wanted | {"after": list(filter(None, earlier))}])
    added = next(each for each in client.tasks(top.session_id).tasks[::-1] if each.name.endswith(f"/{name}"))
    output.report(added, added.name)
    if top.paused:
        output.warn(f"{top.name} is paused, so no task starts. {words.how_to_resume(top)}")


@task.command(epilog=examples("acpmux task ls", "acpmux task ls fix --json"))
@click.argument("root", required=False, shell_complete=session_names)
def ls(root: str | None) -> None:
    """List the tasks of one tree or of all, with the result branch and its check."""
    client = connect()
    boards = {root_of(client.summary(root).name): client.tasks(root)} if root else _boards(client)
    if output.as_json():
        each = [{"name": name, **as_dict(tasks)} for name, tasks in boards.items()]
        return output.print_json(*boards.values() if root else [{"trees": each}])
    for index, (name, tasks) in enumerate(boards.items()):
        output.stdout.line("\n" * bool(index), (name, "bold"), f": {board.counts(tasks) or 'no tasks'}")
        output.stdout.lines([line] for line in board.result_lines(tasks, now_ms()))
        rows = [
            [each.name, board.state(each), board.short(each.commit), board.detail(each, tasks)]
            for each in tasks.tasks
        ]
        output.print_table(["TASK", "STATE", "COMMIT", "DETAIL"], rows)
    return None if boards else output.note(NO_TASKS)


@task.command(epilog=examples("acpmux task cancel fix/docs"))
@task_argument
def cancel(name: str) -> None:
    """Cancel a task, its own tasks, and those that come after it. Their work does not land."""
    cancelled = connect().cancel_task(name)
    said = f"cancelled {some(cancelled, board.SHOWN)}" if cancelled else f"{name} was cancelled already"
    output.report({"ok": True, "cancelled": cancelled}, said)


@task.command(epilog=examples("acpmux task retry fix/docs", 'acpmux task retry fix/api -m codex "Keep v1"'))
@task_argument
@click.argument("text", required=False)
@harness_option
def retry(name: str, text: str | None, harness: str | None) -> None:
    """Try a blocked, failed or cancelled task again, in the worktree that it has. TEXT goes to its worker."""
    text = None if text is None else message(text)
    output.report(connect().retry_task(name, text, harness=harness), f"retrying {name}")
