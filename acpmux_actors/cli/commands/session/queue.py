"""`acpmux session queue`."""

import click

from acpmux_actors.cli import output
from acpmux_actors.cli.params import connect, name_argument
from acpmux_actors.cli.root import Group, examples
from acpmux_actors.client import Client, Refusal
from acpmux_actors.view import words
from acpmux_actors.view.text import count, duration, now_ms, one_line

verbs = Group()
id_argument = click.argument("prompt_id", metavar="[ID]", required=False)


@verbs.group(
    epilog=examples("acpmux session queue list lead", "acpmux session queue send-now lead 9f2c41d07a6be358"),
)
def queue() -> None:
    """See or change the mail that waits for a session."""


@queue.command("list", epilog=examples("acpmux session queue list lead"))
@name_argument
def list_(name: str) -> None:
    """List the waiting mail."""
    session = connect().info(name)
    waiting = output.listing(
        "queue", session.queue, f"No mail waits for {name}.", sessionId=session.session_id
    )
    rows = [
        [
            one_line(mail.prompt_id),
            words.sender(mail.kind, mail.from_agent),
            duration(now_ms() - mail.at),
            words.mail_state(mail),
            one_line(mail.text),
        ]
        for mail in waiting
    ]
    output.print_table(["ID", "FROM", "AGE", "STATE", "TEXT"], rows)


@queue.command(epilog=examples("acpmux session queue remove lead 9f2c41d07a6be358"))
@name_argument
@id_argument
def remove(name: str, prompt_id: str | None) -> None:
    """Remove one waiting item. A lone one needs no ID."""
    client = connect()
    prompt_id = prompt_id or _lone_item(client, name)
    if not client.unsend(name, prompt_id):
        raise Refusal("mail.not_found", f"No mail {prompt_id} waits. See `acpmux session queue list {name}`.")
    output.report({"removed": True}, f"removed {prompt_id}")


@queue.command("send-now", epilog=examples("acpmux session queue send-now lead 9f2c41d07a6be358"))
@name_argument
@id_argument
def send_now(name: str, prompt_id: str | None) -> None:
    """Steer one waiting item in, even past the turn cap."""
    client = connect()
    prompt_id = prompt_id or _lone_item(client, name)
    output.report(client.send_now(name, prompt_id), f"sent {prompt_id}")


@queue.command(epilog=examples("acpmux session queue clear lead"))
@name_argument
def clear(name: str) -> None:
    """Remove all the waiting mail."""
    removed = connect().clear_queue(name)
    output.report({"removed": removed}, f"removed {count(removed, 'item')}")


def _lone_item(client: Client, name: str) -> str:
    waiting = client.info(name).queue
    if not waiting:
        raise Refusal("mail.not_found", f"No mail waits for {name}. See `acpmux session tail {name}`.")
    if len(waiting) > 1:
        raise click.UsageError(
            f"{len(waiting)} items wait. Give an ID from `acpmux session queue list {name}`."
        )
    return waiting[0].prompt_id
