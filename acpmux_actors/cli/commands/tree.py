"""Report what needs you, and how each tree stands."""

import click

from acpmux_actors.cli import output
from acpmux_actors.cli.commands.ls import NO_SESSIONS
from acpmux_actors.cli.params import connect, session_names
from acpmux_actors.cli.root import examples
from acpmux_actors.client.results import Summary
from acpmux_actors.core.names import is_within, root_of
from acpmux_actors.view import words
from acpmux_actors.view.swarm import SwarmState
from acpmux_actors.view.text import Span, now_ms

HEADER = ["SESSION", "STATUS", "LAST TURN", "MAIL", "USAGE", "BRANCH", "HOST", "LAST LINE"]


@click.command(epilog=examples("acpmux tree", "acpmux tree lead/review"))
@click.argument("name", required=False, shell_complete=session_names)
def tree(name: str | None) -> None:
    """Report what needs you, then each tree's slots and how its sessions stand."""
    client = connect()
    top = None if name is None else client.summary(name).name
    swarm = SwarmState(client.sessions(top and root_of(top)))
    swarm.requests, swarm.offers = client.pending(), client.offers()
    needs = swarm.needs(top)
    if output.as_json():
        pending, offers = [n.request for n in needs if n.request], [n.offer for n in needs if n.offer]
        return output.print_json({"sessions": swarm.listed(top), "pending": pending, "offers": offers})
    if not swarm.summaries:
        return output.note(NO_SESSIONS)
    output.stdout.line(("Needs you", "yellow") if needs else "Nothing needs you.")
    output.stdout.lines([f"  {need.line}\n", (f"    {need.remedy}", "dim")] for need in needs)
    for root, members in swarm.trees.items():
        output.stdout.line("\n", (root, "bold"), f": {' · '.join(swarm.tree_facts(members[0]))}")
        shown = [summary for summary in members if not top or is_within(summary.name, top)]
        output.print_table(HEADER, [_row(swarm, summary, top) for summary in shown])
    return None


def _row(swarm: SwarmState, summary: Summary, top: str | None) -> list[Span]:
    depth = summary.name.count("/") - (top or "").count("/")
    return [
        "  " * depth + summary.name.rpartition("/")[2] if depth else summary.name,
        swarm.status_line(summary, now_ms()),
        words.outcome(summary),
        words.mail(summary),
        words.usage(summary.usage),
        summary.branch or "",
        summary.host or "",
        words.last_line(summary),
    ]
