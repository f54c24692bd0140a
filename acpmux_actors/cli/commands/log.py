"""`acpmux attach` and `acpmux session tail`: a session's log, as a transcript."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice

import click

from acpmux_actors.cli import output, question
from acpmux_actors.cli.follow import Follower, removed
from acpmux_actors.cli.group import examples
from acpmux_actors.cli.params import at_most_one, connect, name_argument, whole_number
from acpmux_actors.cli.text.transcript import Transcript
from acpmux_actors.client import Client, Record
from acpmux_actors.client.feed import EVENT, REMOVED

RECENT_EVENTS = 200
EVENTS_PER_WRITE = 1000
COUNT = whole_number(0)


@click.command(epilog=examples("acpmux attach lead", "acpmux attach lead/review --json | jq .kind"))
@name_argument
def attach(name: str) -> None:
    """Show a session's recent transcript and follow it. Ctrl-C only detaches.

    On a terminal, the permission requests of its whole tree are asked here.
    """
    client = connect()
    session = client.summary(name)
    recent = client.events(session.session_id, last=RECENT_EVENTS)
    asked_inline = "permission_request" if question.can_ask(client) else None

    def live() -> Iterator[list[Record]]:
        client.attach(session.session_id, recent[-1].seq if recent else 0)
        for event in Follower(client, session).events():
            yield [event]

    _show([event for event in batch if event["kind"] != asked_inline] for batch in chain([recent], live()))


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
    session = client.summary(name)
    if since is None:
        since = max(0, session.last_seq - (RECENT_EVENTS if last is None else last))
    if follow:
        _show(_live(client, session, since))
    elif output.as_json():
        events = client.events(session.session_id, since)
        last_seq = events[-1].seq if events else session.last_seq
        output.print_json({"events": events, "hasMore": False, "lastSeq": last_seq})
    else:
        _show(_logged(client, session, since))


def _logged(client: Client, session: Record, since: int) -> Iterator[list[Record]]:
    events = client.iter_events(session.session_id, since)
    while batch := list(islice(events, EVENTS_PER_WRITE)):
        yield batch


def _live(client: Client, session: Record, since: int) -> Iterator[list[Record]]:
    for batch in _logged(client, session, since):
        since = batch[-1].seq
        yield batch
    client.watch(session.session_id)
    client.attach(session.session_id, since)
    for method, params in client.notifications():
        if method == EVENT:
            yield [params]
        elif method == REMOVED and params.session_id == session.session_id:
            raise removed(session)


def _show(batches: Iterable[list[Record]]) -> None:
    transcript = Transcript()
    try:
        for batch in batches:
            if output.as_json():
                output.print_json(*batch)
            else:
                output.stdout.write(*chain.from_iterable(map(transcript.render, batch)))
    finally:
        output.stdout.write(*transcript.finish())
