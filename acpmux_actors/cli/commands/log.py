"""`acpmux attach` and `acpmux session tail`: a session's log, as a transcript."""

from collections.abc import Iterable, Iterator
from itertools import chain

import click

from acpmux_actors.cli import output
from acpmux_actors.cli.follow import Follower, removed
from acpmux_actors.cli.group import examples
from acpmux_actors.cli.params import at_most_one, connect, name_argument
from acpmux_actors.cli.text.transcript import Transcript
from acpmux_actors.client import Client, Record
from acpmux_actors.client.feed import EVENT, REMOVED

RECENT_EVENTS = 200
COUNT = click.IntRange(0, 2**53 - 1)


@click.command(epilog=examples("acpmux attach lead", "acpmux attach lead/review --json | jq .kind"))
@name_argument
def attach(name: str) -> None:
    """Show a session's recent transcript and follow it. Ctrl-C only detaches.

    On a terminal, the permission requests of its whole tree are asked here.
    """
    client = connect()
    session = client.info(name)
    recent = client.events(session.session_id, last=RECENT_EVENTS)
    client.attach(session.session_id, recent[-1].seq if recent else 0)
    follower = Follower(client, session)
    events = chain(recent, follower.events())
    _show(event for event in events if not (follower.can_ask and event["kind"] == "permission_request"))


@click.command(epilog=examples("acpmux session tail lead -f", "acpmux session tail lead --since 0 --json"))
@name_argument
@click.option("-f", "--follow", is_flag=True, help="Go on as events come; with --json, one on each line.")
@click.option("--since", type=COUNT, metavar="SEQ", help="Begin after this event; 0 gives the whole log.")
@click.option(
    "-n", "--last", type=COUNT, metavar="N", help=f"Begin N events back; by default {RECENT_EVENTS}."
)
def tail(name: str, follow: bool, since: int | None, last: int | None) -> None:
    """Print the end of a session's log."""
    at_most_one(since=since is not None, last=last is not None)
    client = connect()
    session = client.info(name)
    if since is None:
        since = max(0, session.last_seq - (RECENT_EVENTS if last is None else last))
    if follow:
        _show(_live(client, session, since))
    elif output.as_json():
        events = client.events(session.session_id, since)
        last_seq = events[-1].seq if events else session.last_seq
        output.print_json({"events": events, "hasMore": False, "lastSeq": last_seq})
    else:
        _show(client.iter_events(session.session_id, since))


def _live(client: Client, session: Record, since: int) -> Iterator[Record]:
    client.watch(session.session_id)
    client.attach(session.session_id, since)
    for method, params in client.notifications():
        if method == EVENT:
            yield params
        elif method == REMOVED and params.session_id == session.session_id:
            raise removed(session)


def _show(events: Iterable[Record]) -> None:
    transcript = Transcript()
    try:
        for event in events:
            if output.as_json():
                output.print_json(event)
            else:
                output.stdout.write(*transcript.render(event))
    finally:
        output.stdout.write(*transcript.finish())
