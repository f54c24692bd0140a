"""`acpmux pending`, and `acpmux session allow` and `deny`."""

import click

from acpmux_actors.cli import output
from acpmux_actors.cli.group import examples
from acpmux_actors.cli.params import connect, name_argument
from acpmux_actors.cli.question import describe, how_to_answer
from acpmux_actors.cli.text import permission
from acpmux_actors.cli.text.summary import duration, now_ms
from acpmux_actors.client import Record

_ANSWERS = {
    "allow_once": "allowed",
    "allow_always": "always allowed",
    "reject_once": "denied",
    "reject_always": "always denied",
}

id_argument = click.argument("permission_id", metavar="[ID]", required=False)


@click.command(epilog=examples("acpmux pending", "acpmux session allow lead/tests"))
def pending() -> None:
    """List the permission requests that wait for you, each with its command or diff."""
    requests = connect().pending()
    if output.as_json():
        output.print_json({"pending": requests})
        return
    for request in requests:
        footer = f"  Asked {duration(now_ms() - request.at)} ago. {how_to_answer(request)}\n"
        output.stdout.write("" if request is requests[0] else "\n", *describe(request), (footer, "dim"))
    if not requests:
        output.note("No permission request is open.")


@click.command(epilog=examples("acpmux session allow lead/tests", "acpmux session allow lead/tests --always"))
@name_argument
@id_argument
@click.option("--always", is_flag=True, help="Let the agent remember this, if it offers to.")
def allow(name: str, permission_id: str | None, always: bool) -> None:
    """Allow a permission request, by default the session's oldest."""
    _report(connect().allow(name, permission_id, always=always))


@click.command(epilog=examples("acpmux session deny lead/tests"))
@name_argument
@id_argument
def deny(name: str, permission_id: str | None) -> None:
    """Deny a permission request, by default the session's oldest."""
    _report(connect().deny(name, permission_id))


def _report(request: Record) -> None:
    result = {"ok": True, "permissionId": request.permission_id, "optionId": request.option.option_id}
    answer = _ANSWERS[request.option.kind]
    output.report(result, f"{answer} for {request.name}: {permission.title(request.tool_call)}")
