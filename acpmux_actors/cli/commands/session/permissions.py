"""`acpmux session allow` and `deny`."""

import click

from acpmux_actors.cli import output
from acpmux_actors.cli.params import connect, name_argument
from acpmux_actors.cli.root import Group, examples
from acpmux_actors.client.results import AnsweredPermission
from acpmux_actors.view import tool_calls

verbs = Group()

_ANSWERS = {
    "allow_once": "allowed",
    "allow_always": "always allowed",
    "reject_once": "denied",
    "reject_always": "always denied",
}

id_argument = click.argument("permission_id", metavar="[ID]", required=False)


@verbs.command(epilog=examples("acpmux session allow lead/tests", "acpmux session allow lead/tests --always"))
@name_argument
@id_argument
@click.option("--always", is_flag=True, help="Let the agent remember this, if it offers to.")
def allow(name: str, permission_id: str | None, always: bool) -> None:
    """Allow a permission request, by default the session's oldest."""
    _report(connect().allow(name, permission_id, always=always))


@verbs.command(epilog=examples("acpmux session deny lead/tests"))
@name_argument
@id_argument
def deny(name: str, permission_id: str | None) -> None:
    """Deny a permission request, by default the session's oldest."""
    _report(connect().deny(name, permission_id))


def _report(request: AnsweredPermission) -> None:
    result = {"ok": True, "permissionId": request.permission_id, "optionId": request.option["optionId"]}
    answer = _ANSWERS[request.option["kind"]]
    output.report(result, f"{answer} for {request.name}: {tool_calls.title(request.tool_call)}")
