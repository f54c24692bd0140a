"""Find text in prompts, replies, commands and their output."""

import click

from acpmux_actors.cli import output
from acpmux_actors.cli.params import POSITIVE, connect, session_names
from acpmux_actors.cli.root import examples
from acpmux_actors.view.text import clock

LONGEST_TEXT = 200
SHOWN_BEFORE = 24  # on a terminal, so that the match fits on the line


@click.command(
    epilog=examples('acpmux search "FAILED test_login"', "acpmux search migration port/api -n 200")
)
@click.argument("text")
@click.argument("name", required=False, shell_complete=session_names)
@click.option(
    "-n", "--limit", type=POSITIVE, default="50", metavar="N", help="Show this many. By default 50."
)
def search(text: str, name: str | None, limit: int) -> None:
    """Find TEXT, in any case, in prompts, replies, commands and their output. The newest come first.

    With NAME, only in that session and its descendants.
    """
    if not 0 < len(text) <= LONGEST_TEXT:
        raise click.BadParameter(f"give 1 to {LONGEST_TEXT} characters.", param_hint="TEXT")
    found = connect().search(text, name, limit=limit + 1)
    has_more = len(found) > limit
    matches = output.listing("matches", found[:limit], "Nothing matches.", hasMore=has_more)
    heads = [(each.name, f"{clock(each.at)} #{each.seq}", each.where) for each in matches]
    widths = [max(map(len, column)) + 2 for column in zip(*heads, strict=True)]
    for head, match in zip(heads, matches, strict=True):
        who, when, where = (text.ljust(width) for text, width in zip(head, widths, strict=True))
        before = match.before[-SHOWN_BEFORE:] if output.stdout.is_terminal else match.before
        shown = match.text.replace("\n", " ")
        line = [
            (who, "bold"),
            (when + where, "dim"),
            (before.lstrip(), ""),
            (shown, "yellow"),
            (match.after, ""),
        ]
        output.stdout.line(*output.stdout.fitted(line))
    if matches:
        around = f"acpmux session tail {matches[0].name} --since {max(0, matches[0].seq - 10)}"
        more = "There are more: give a higher --limit. " * has_more
        output.note((f"{more}Read around the first with `{around}`.", "dim"))
