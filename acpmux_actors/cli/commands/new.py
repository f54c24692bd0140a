"""Create a session."""

from typing import Any

import click

from acpmux_actors.cli import output
from acpmux_actors.cli.new_options import new_options
from acpmux_actors.cli.params import connect, mention_unread_input, message, stdin_option
from acpmux_actors.cli.question import create
from acpmux_actors.cli.root import examples


@click.command(
    epilog=examples(
        'acpmux new -n lead --coordinator --capacity 4 "Split the migration among your agents"',
        "acpmux new -n review --parent lead -m codex --worktree",
    )
)
@new_options
@stdin_option
@click.argument("text", required=False)
def new(text: str | None, stdin: bool, **options: Any) -> None:
    """Create a session, print its name and leave it to work.

    TEXT is its first message; - reads it from stdin.
    """
    if text is not None or stdin:
        text = message(text, stdin)
    else:
        mention_unread_input()
    client = connect()
    summary = create(client, client.new, text=text, **options)
    output.report(summary, summary.name)
    if output.stdout.is_terminal:
        name = summary.name
        hint = (
            f"Follow it with `acpmux attach {name}`."
            if text
            else f"Write to it with `acpmux send {name} TEXT`."
        )
        output.note((hint, "dim"))
