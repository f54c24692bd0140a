"""`acpmux wait`."""

import sys

import click

from acpmux_actors.cli import ending, output
from acpmux_actors.cli.group import examples
from acpmux_actors.cli.params import connect, session_names, timeout_option, tree_option
from acpmux_actors.cli.question import point_out
from acpmux_actors.client import Client, Record, Request
from acpmux_actors.client.feed import CHANGED
from acpmux_actors.core.names import is_within


@click.command(epilog=examples("acpmux wait lead --tree", "acpmux wait lead/api lead/docs --timeout 600"))
@click.argument("names", metavar="NAME...", nargs=-1, required=True, shell_complete=session_names)
@tree_option
@timeout_option("Stop waiting. The work goes on.")
def wait(names: tuple[str, ...], tree: bool, timeout: float | None) -> int:
    """Wait until the sessions are quiet, and print their last replies.

    With no terminal, a permission request ends the wait with exit code 5. Ctrl-C only detaches.
    """
    client = connect()
    attended = sys.stdin.isatty() and output.stderr.is_terminal
    waits = {}
    for name in [client.summary(name).name for name in names]:
        waits[name] = client.start_wait(name, tree=tree, timeout=timeout, until_person=not attended)
    results = _collect(client, waits, attended)

    worst = min(results.values(), key=lambda result: list(ending.ENDINGS).index(result.state))
    if output.as_json():
        each = [{"name": name, **result} for name, result in results.items()]
        output.print_json({**worst, "sessions": each} if len(names) > 1 else worst)
    for name, result in results.items():
        if not output.as_json():
            if len(names) > 1:
                output.stdout.line((f"{name}: {result.state}", "bold"))
            output.print_reply(result.text)
        ending.list_failed(result)
        ending.explain(client, name, result)
    return ending.exit_code(worst)


def _collect(client: Client, waits: dict[str, Request], attended: bool) -> dict[str, Record]:
    """Every wait's result, or those so far once one says that waiting on is of no use."""
    told: list[Record] = []

    def point_out_requests() -> None:
        for request in client.pending():
            if request not in told and any(is_within(request.name, name) for name in waits):
                told.append(request)
                point_out(request)

    if attended:
        client.watch()
        point_out_requests()
    while True:
        unanswered = [request for request in waits.values() if not request.done]
        results = {name: client.result(request) for name, request in waits.items() if request.done}
        if not unanswered or any(result.state in ("needs_person", "capacity") for result in results.values()):
            return results
        for method, params in client.notifications(None, *unanswered):
            if method == CHANGED and params.status == "needs_person":
                point_out_requests()
