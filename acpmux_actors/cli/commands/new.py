"""Create a session."""

from typing import Any

import click

from acpmux_actors.cli import output
from acpmux_actors.cli.attachments import attach_option
from acpmux_actors.cli.first_work import FirstWork, tasks_option
from acpmux_actors.cli.new_options import new_options
from acpmux_actors.cli.params import connect, stdin_option
from acpmux_actors.cli.root import examples


@click.command(
    epilog=examples(
        'acpmux new -n lead --coordinator --capacity 4 "Split the migration among your agents"',
        'acpmux new -n port --tasks plan.md --check "make test"',
        "acpmux new -n review --parent lead -m codex --worktree",
    )
)
@new_options
@tasks_option
@attach_option
@stdin_option
@click.argument("text", required=False)
def new(text: str | None, stdin: bool, tasks: str | None, **options: Any) -> None:
    """Create a session, print its name and leave it to work.

    TEXT is its first message; - reads it from stdin.
    """
    work = FirstWork.read(text, stdin, tasks, options)
    client = connect()
    summary = work.create(client, client.new, **options)
    work.give(client, summary)
    output.report(summary, summary.name)
    if output.stdout.is_terminal:
        name = summary.name
        hint = (
            f"Follow it with `acpmux {'top' if work.tasks else 'attach'} {name}`."
            if any(work)
            else f"Write to it with `acpmux send {name} TEXT`."
        )
        output.note((hint, "dim"))
