"""`acpmux session info`."""

import click

from acpmux_actors.cli import output
from acpmux_actors.cli.group import examples
from acpmux_actors.cli.params import connect, name_argument
from acpmux_actors.cli.text import summary as words
from acpmux_actors.cli.text.spans import Span, one_line, parts
from acpmux_actors.client import Record

_TOOLS: dict[bool | None, Span] = {
    None: "",
    True: "connected",
    False: ("never connected, so it cannot spawn or send mail. See `acpmux doctor`.", "yellow"),
}
_STEERING = {None: "", True: "yes", False: "no: mail goes in with tool results, or with the next turn"}


@click.command(epilog=examples("acpmux session info lead/review"))
@name_argument
def info(name: str) -> None:
    """Show all that is known about a session."""
    if output.as_json():
        output.print_json(connect().info(name))
        return
    client = connect()
    session, delegating = client.summary(name), words.delegating(client.sessions(name))
    facts = {label: value for label, value in _facts(session, delegating).items() if parts(value)[0]}
    width = max(map(len, facts)) + 2
    output.stdout.lines([(label.ljust(width), "dim"), value] for label, value in facts.items())


def _facts(session: Record, delegating: set[str]) -> dict[str, Span]:
    now = words.now_ms()
    tree = session.tree
    return {
        "name": (session.name, "bold"),
        "id": session.session_id,
        "parent": session.parent or "",
        "status": words.status(session, now, delegating),
        "paused": (one_line(session.paused or ""), "yellow"),
        "harness": words.harness(session),
        "host": session.host or "",
        "process": str(session.pid or ""),
        "tools": _TOOLS[session.tools_connected],
        "steering": _STEERING[session.steers],
        "directory": one_line(session.cwd),
        "branch": session.branch or "",
        "policy": session.policy,
        "cap": words.turn_cap(session),
        "coordinator": "yes" if session.coordinator else "",
        "capacity": str(tree.capacity) if tree else "",
        "shared": "yes" if tree and tree.get("shared") else "",
        "mail": words.mail(session) or "none waiting",
        "usage": words.usage(session.usage),
        "tree usage": f"{words.usage(tree.spent)}; {words.budget(tree.budget)}" if tree else "",
        "last turn": words.outcome(session),
        "last error": (one_line(session.last_error or session.get("failure") or ""), "red"),
        "last line": one_line(session.last_line),
        "created": f"{words.duration(now - session.created_at)} ago",
    }
