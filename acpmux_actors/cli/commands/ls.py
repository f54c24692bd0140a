"""`acpmux ls`."""

import click

from acpmux_actors.cli import output
from acpmux_actors.cli.group import examples
from acpmux_actors.cli.params import connect
from acpmux_actors.cli.text import summary as words
from acpmux_actors.cli.text.table import table

NO_SESSIONS = 'No sessions yet. Start one with `acpmux run "TASK"` or `acpmux new`.'


@click.command(epilog=examples("acpmux ls", "acpmux ls --json | jq -r '.sessions[].name'"))
def ls() -> None:
    """List the sessions, each before its children."""
    summaries = words.in_tree_order(connect().sessions())
    if output.as_json():
        output.print_json({"sessions": summaries})
    elif not summaries:
        output.note(NO_SESSIONS)
    else:
        now, delegating = words.now_ms(), words.delegating(summaries)
        rows = [
            [
                (summary["name"], "bold"),
                words.status(summary, now, delegating),
                words.harness(summary),
                str(summary["turnCount"]),
                words.mail(summary),
                words.last_line(summary),
            ]
            for summary in summaries
        ]
        header = ["NAME", "STATUS", "HARNESS", "TURNS", "MAIL", "LAST LINE"]
        output.stdout.lines(table(header, rows, output.stdout.columns))
