"""`acpmux tree`: the report to read in the morning."""

from collections.abc import Iterator
from itertools import groupby

import click

from acpmux_actors.cli import output
from acpmux_actors.cli.commands.ls import NO_SESSIONS
from acpmux_actors.cli.commands.offers import how_to_decide
from acpmux_actors.cli.group import examples
from acpmux_actors.cli.params import connect, session_names
from acpmux_actors.cli.question import how_to_answer
from acpmux_actors.cli.text import permission
from acpmux_actors.cli.text import summary as words
from acpmux_actors.cli.text.spans import Span, one_line
from acpmux_actors.cli.text.table import table
from acpmux_actors.client import Record
from acpmux_actors.core.names import is_within, root_of

HEADER = ["SESSION", "STATUS", "LAST TURN", "MAIL", "USAGE", "BRANCH", "HOST", "LAST LINE"]


@click.command(epilog=examples("acpmux tree", "acpmux tree lead/review"))
@click.argument("name", required=False, shell_complete=session_names)
def tree(name: str | None) -> None:
    """Report what needs you, then each tree's slots and how its sessions stand."""
    client = connect()
    top = None if name is None else client.summary(name).name
    everyone = words.in_tree_order(client.sessions(top and root_of(top)))
    shown = {each["name"]: each for each in everyone if not top or is_within(each["name"], top)}
    pending = [request for request in client.pending() if request.name in shown]
    offers = [offer for offer in client.offers() if offer.name in shown]
    if output.as_json():
        output.print_json({"sessions": list(shown.values()), "pending": pending, "offers": offers})
        return
    if not shown:
        output.note(NO_SESSIONS)
        return
    needs = list(_needs(shown, pending, offers))
    lines: list[list[Span]] = [[("Needs you", "yellow")] if needs else ["Nothing needs you."]]
    for what, remedy in needs:
        lines += [[f"  {what}"], [(f"    {remedy}", "dim")]]
    now, width = words.now_ms(), output.stdout.columns
    for _, group in groupby(everyone, key=lambda summary: root_of(summary["name"])):
        members = list(group)
        delegating = words.delegating(members)
        rows = [_row(summary, top, now, delegating) for summary in members if summary["name"] in shown]
        lines += [[], _heading(members), *table(HEADER, rows, width)]
    output.stdout.lines(lines)


def _needs(
    shown: dict[str, Record], pending: list[Record], offers: list[Record]
) -> Iterator[tuple[str, str]]:
    """Each thing that waits for the person, with the command that deals with it."""
    for request in pending:
        yield f"{request.name} asks permission: {permission.title(request.tool_call)}", how_to_answer(request)
    for name, summary in shown.items():
        parent = shown.get(summary["parent"])
        if summary["paused"]:
            if not parent or parent["paused"] != summary["paused"]:
                yield (
                    f"{name} is paused: {one_line(summary['paused'])}",
                    words.how_to_resume(summary),
                )
        elif summary["status"] == "unreachable":
            yield f"{name} is unreachable on {summary['host']}", "See `acpmux doctor`."
        elif summary["status"] == "idle" and summary.get("failure"):
            yield f"{name} failed: {one_line(summary.failure)}", f"See `acpmux session tail {name}`."
    for offer in offers:
        yield (
            f"{offer.name} offers: {one_line(offer.title)}",
            how_to_decide(offer),
        )


def _heading(members: list[Record]) -> list[Span]:
    root = members[0]
    facts = [words.tree_slots(root, members), words.usage(root.tree.spent)]
    if any(root.tree.budget.values()):
        facts.append(words.budget(root.tree.budget))
    return [(root.name, "bold"), f": {' · '.join(facts)}"]


def _row(summary: Record, top: str | None, now: int, delegating: set[str]) -> list[Span]:
    depth = summary["name"].count("/") - (top or "").count("/")
    return [
        "  " * depth + summary["name"].rpartition("/")[2] if depth else summary["name"],
        words.status(summary, now, delegating),
        words.outcome(summary),
        words.mail(summary),
        words.usage(summary["usage"]),
        summary["branch"] or "",
        summary["host"] or "",
        words.last_line(summary),
    ]
