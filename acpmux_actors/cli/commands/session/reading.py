"""`acpmux session info` and `tail`."""

import click

from acpmux_actors.cli import output
from acpmux_actors.cli.follow import RECENT_EVENTS, Follower, print_log
from acpmux_actors.cli.log_printer import print_events, print_failures
from acpmux_actors.cli.params import at_most_one, connect, name_argument, whole_number
from acpmux_actors.cli.root import Group, examples
from acpmux_actors.client.results import Info
from acpmux_actors.core.names import root_of
from acpmux_actors.view import board, spending, words
from acpmux_actors.view.reading import read_boards
from acpmux_actors.view.swarm import SwarmState
from acpmux_actors.view.text import Span, count, duration, now_ms, one_line, parts, some

verbs = Group()

COUNT = whole_number(0)
_TOOLS: dict[bool | None, Span] = {
    None: "",
    True: "connected",
    False: ("never connected, so it cannot spawn or send mail. See `acpmux doctor`.", "yellow"),
}
_STEERING = {None: "", True: "yes", False: "no: mail goes in with tool results, or with the next turn"}


@verbs.command(epilog=examples("acpmux session info lead/review"))
@name_argument
def info(name: str) -> None:
    """Show all that is known about a session."""
    if output.as_json():
        output.print_json(connect().info(name))
        return
    client = connect()
    session = client.summary(name)
    swarm = read_boards(client, SwarmState(client.sessions(root_of(session.name))))
    facts = {label: value for label, value in _facts(session, swarm).items() if parts(value)[0]}
    width = max(map(len, facts)) + 2
    output.stdout.lines([(label.ljust(width), "dim"), value] for label, value in facts.items())


def _facts(session: Info, swarm: SwarmState) -> dict[str, Span]:
    now = now_ms()
    tree = session.tree
    return {
        "name": (session.name, "bold"),
        "id": session.session_id,
        "parent": session.parent or "",
        "status": swarm.status_line(session, now),
        "paused": (one_line(session.paused or ""), "yellow"),
        "held": words.limit(session.limit) if session.limit else "",
        "harness": words.harness(session),
        "mode": one_line(session.mode or ""),
        "effort": one_line(session.effort or ""),
        "host": session.host or "",
        "process": str(session.pid or ""),
        "tools": _TOOLS[session.tools_connected],
        "steering": _STEERING[session.steers],
        "directory": one_line(session.cwd),
        "branch": session.branch or "",
        **_work_facts(session, swarm, now),
        "policy": session.policy,
        "cap": words.turn_cap(session),
        "coordinator": "yes" if session.coordinator else "",
        "capacity": str(tree.capacity) if tree else "",
        "fallback": one_line(tree.fallback or "") if tree else "",
        "shared": "yes" if tree and tree.shared else "",
        "mail": words.mail(session) or "none waiting",
        "usage": spending.usage(session.usage),
        "tokens": spending.kinds(session.usage),
        "context": spending.context(session.usage),
        "tree usage": f"{spending.tree_usage(tree)}; {spending.budget(tree.budget)}" if tree else "",
        "last turn": words.outcome(session),
        "last error": (one_line(session.last_error or session.failure or ""), "red"),
        "last line": one_line(session.last_line),
        "created": f"{duration(now - session.created_at)} ago",
    }


def _work_facts(session: Info, swarm: SwarmState, now: int) -> dict[str, Span]:
    facts: dict[str, Span] = {}
    if git := session.changes:
        facts["commits"] = (
            f"{git.commits:,}, with {count(git.added, 'line')} added and {git.removed:,} removed"
        )
        facts["uncommitted"] = f"{count(git.uncommitted_count, 'file')}: {some(git.uncommitted)}" * bool(
            git.uncommitted
        )
    if task := swarm.tasks.get(session.name):
        facts["task"] = f"{task.state}: {parts(swarm.detail(task))[0]}".removesuffix(": ")
    if tasks := swarm.boards.get(session.name):
        result = next(iter(board.result_lines(tasks, now)), "")
        facts |= {"tasks": board.counts(tasks), "check": one_line(tasks.check or ""), "result": result}
    return facts


@verbs.command(
    epilog=examples(
        "acpmux session tail lead -f",
        "acpmux session tail lead/parser --failures",
        "acpmux session tail lead --since 0 --json",
    )
)
@name_argument
@click.option("-f", "--follow", is_flag=True, help="Go on as events come; with --json, one on each line.")
@click.option("--since", type=COUNT, metavar="SEQ", help="Begin after this event; 0 gives the whole log.")
@click.option("-n", "--last", type=COUNT, metavar="N", help=f"Begin N events back, not {RECENT_EVENTS}.")
@click.option("--full", is_flag=True, help="Fold no output and no diff.")
@click.option("--failures", is_flag=True, help="Only what went wrong, in full, from the whole log.")
def tail(name: str, follow: bool, since: int | None, last: int | None, full: bool, failures: bool) -> None:
    """Print the end of a session's log."""
    at_most_one(since=since is not None, last=last is not None)
    at_most_one(follow=follow, failures=failures)
    client = connect()
    session = client.summary(name)
    is_default = since is None and last is None
    if since is None:
        usual = session.last_seq if failures else RECENT_EVENTS
        since = max(0, session.last_seq - (usual if last is None else last))
    if is_default and since and not output.as_json():
        output.note((f"These are the last {RECENT_EVENTS} events. `--since 0` shows all.", "dim"))
    if failures:
        print_failures(client, session, since)
    elif follow:
        follower = Follower(client, session)
        follower.asks, follower.concerns = False, lambda request: False
        print_log(client, session, since, follower, full)
    elif output.as_json():
        print_events(client, session, since)
    else:
        print_log(client, session, since, full=full)
