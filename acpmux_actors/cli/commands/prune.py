"""Remove the old trees that hold no unmerged work or waiting mail."""

import click

from acpmux_actors.cli import output
from acpmux_actors.cli.params import connect, seconds
from acpmux_actors.cli.root import examples
from acpmux_actors.view.text import count, duration, now_ms, one_line


def _age(given: str) -> float:
    """A bare 14 is more likely days than the seconds that it is elsewhere."""
    if given.strip()[-1:].isdigit():
        raise click.BadParameter("give it a unit, as in 14d or 12h.")
    return seconds(given)


@click.command(epilog=examples("acpmux prune --older-than 14d --dry-run", "acpmux prune --older-than 14d"))
@click.option(
    "--older-than", required=True, type=_age, metavar="TIME", help="Quiet for this long, as in 14d."
)
@click.option("--dry-run", is_flag=True, help="Only say what would be removed.")
def prune(older_than: float, dry_run: bool) -> None:
    """Remove the trees that have long been quiet, with their logs and their merged branches.

    It keeps and names those that hold unmerged work, waiting mail, or an open task or question.
    """
    trees = connect().prune(older_than, dry_run=dry_run)
    for tree in output.listing("trees", trees, "No tree has been quiet for that long.", dryRun=dry_run):
        if tree.kept_because:
            output.stdout.line(("kept ", "yellow"), one_line(f"{tree.name}: {tree.kept_because}"))
        else:
            facts = f"{count(tree.sessions, 'session')}, quiet for {duration(now_ms() - tree.quiet_since)}"
            output.stdout.line(f"{'would remove' if dry_run else 'removed'} {tree.name} ({facts})")
