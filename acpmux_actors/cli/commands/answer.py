"""Answer an agent's question."""

import click

from acpmux_actors.cli import output
from acpmux_actors.cli.params import completing, connect, message
from acpmux_actors.cli.root import examples
from acpmux_actors.client import Client
from acpmux_actors.view.text import one_line


def _ids(client: Client, name: str) -> list[str]:
    return [each.question_id for each in client.questions() if name in (each.name, each.session_id)]


@click.command(
    epilog=examples(
        'acpmux answer lead "Use SQLite, and keep the old tables"',
        "acpmux answer lead/api q-1f3a 2",
        "acpmux answer lead --decline",
    )
)
@click.argument(
    "name", shell_complete=completing(lambda client, _: {each.name for each in client.questions()})
)
@click.argument("words", metavar="[ID] TEXT", nargs=-1, shell_complete=completing(_ids))
@click.option("--decline", is_flag=True, help="Give no answer, and leave it to the agent.")
def answer(name: str, words: tuple[str, ...], decline: bool) -> None:
    """Answer a question that `acpmux pending` lists, by default the session's oldest.

    TEXT is your own words, or an option's number or label; - reads it from stdin.
    """
    ids, text = (words, None) if decline else (words[:-1], message(words[-1] if words else None))
    if len(ids) > 1:
        raise click.UsageError("--decline takes no TEXT." if decline else "Put TEXT in quotes.")
    client = connect()
    if not ids and any(each.question_id == text for each in client.questions()):
        raise click.UsageError(f"{text} is the question's ID. Give TEXT after it.")
    given = client.answer(name, text, *ids)
    said = "declined" if given.answer is None else f"answered {one_line(given.answer)}"
    output.report(given, f"{name} asked: {one_line(given.question)}\n", said)
