"""`acpmux session allow`, `deny` and `rules`."""

import shlex

import click

from acpmux_actors.cli import output
from acpmux_actors.cli.new_options import allow_option, deny_option
from acpmux_actors.cli.params import at_most_one, completing, connect, name_argument
from acpmux_actors.cli.root import Group, examples
from acpmux_actors.client import Client
from acpmux_actors.client.results import AnsweredPermission, PendingPermission
from acpmux_actors.view import asks
from acpmux_actors.view.text import one_line

verbs = Group()

_ANSWERS = {
    "allow_once": "allowed",
    "allow_always": "always allowed",
    "reject_once": "denied",
    "reject_always": "always denied",
}


def _requests(client: Client, name: str) -> list[PendingPermission]:
    return [each for each in client.pending() if name in ("", each.name, each.session_id)]


def _option_ids(client: Client, name: str) -> list[str]:
    """The agent wrote them, and a shell may put a completion on the command line as it is."""
    offered = {option["optionId"] for each in _requests(client, name) for option in each.options}
    return sorted(each for each in offered if each == shlex.quote(each))


id_argument = click.argument(
    "permission_id",
    metavar="[ID]",
    required=False,
    shell_complete=completing(lambda client, name: (each.permission_id for each in _requests(client, name))),
)
option_option = click.option(
    "--option",
    metavar="ID",
    shell_complete=completing(_option_ids),
    help="Pick this one of the agent's own options, which `acpmux pending` lists.",
)


@verbs.command(
    epilog=examples(
        "acpmux session allow lead/tests",
        "acpmux session allow lead/tests --tree",
        "acpmux session allow lead --option exit-plan-default",
    )
)
@name_argument
@id_argument
@click.option("--tree", is_flag=True, help="Also add the rule that allows its like in the whole tree.")
@click.option("--always", is_flag=True, help="Let the agent remember this, if that changes no mode.")
@option_option
def allow(name: str, permission_id: str | None, tree: bool, always: bool, option: str | None) -> None:
    """Allow a permission request, by default the session's oldest."""
    at_most_one(always=always, option=option)
    request = connect().allow(name, permission_id, always=always, tree=tree, option=option)
    _report(request)
    if always and request.option["kind"] != "allow_always":
        output.note("This one can be allowed only once. For commands use --tree, and for edits a policy.")


@verbs.command(
    epilog=examples(
        "acpmux session deny lead/tests", 'acpmux session deny lead --reason "Use the test database"'
    )
)
@name_argument
@id_argument
@click.option("--reason", metavar="TEXT", help="Tell the agent why, and have it go on.")
@option_option
def deny(name: str, permission_id: str | None, reason: str | None, option: str | None) -> None:
    """Deny a permission request, by default the session's oldest."""
    _report(connect().deny(name, permission_id, reason=reason, option=option))


def _report(request: AnsweredPermission) -> None:
    result = {"ok": True, "permissionId": request.permission_id, "optionId": request.option["optionId"]}
    said = f"{_ANSWERS[request.option['kind']]} for {request.name}: {asks.subject(request)}"
    added = f"\nThe tree now allows {asks.rules(request.rules)}" if request.rules else ""
    output.report(result | {"rules": request.rules}, said, added)


@verbs.command(
    epilog=examples(
        "acpmux session rules lead",
        "acpmux session rules lead --allow 'pytest *' --deny 'git push *'",
        "acpmux session rules lead --remove 'pytest *'",
    )
)
@name_argument
@allow_option
@deny_option
@click.option("--remove", multiple=True, metavar="RULE", help="Remove this rule. Repeatable.")
def rules(name: str, allow: list[str] | None, deny: list[str] | None, remove: tuple[str, ...]) -> None:
    """Show or change its tree's command rules. A new rule also answers the open requests that it covers."""
    now = connect().set_rules(name, allow=allow or (), deny=deny or (), remove=remove)
    for note in now.notes:
        output.warn(note)
    if output.as_json():
        return output.print_json(now)
    sources = [
        ("allow", now.allow, ""),
        ("allow", now.config_allow, "config.json"),
        ("deny", now.deny, ""),
        ("deny", now.config_deny, "config.json"),
    ]
    rows = [[kind, one_line(rule), source] for kind, listed, source in sources for rule in listed]
    output.print_table(["KIND", "RULE", "FROM"], rows)
    return None if rows else output.note("The tree has no rules. Add one with --allow or --deny.")
