"""Wait until sessions are quiet."""

import sys

import click

from acpmux_actors.cli import ending, output
from acpmux_actors.cli.follow import Follower
from acpmux_actors.cli.params import connect, session_names, timeout_option, tree_option
from acpmux_actors.cli.root import examples
from acpmux_actors.client import as_dict
from acpmux_actors.client.results import Waited
from acpmux_actors.core.names import is_within


@click.command(epilog=examples("acpmux wait lead --tree", "acpmux wait lead/api lead/docs --timeout 10m"))
@click.argument("names", metavar="NAME...", nargs=-1, required=True, shell_complete=session_names)
@tree_option
@timeout_option("Stop waiting. The work goes on.")
def wait(names: tuple[str, ...], tree: bool, timeout: float | None) -> int:
    """Wait until the sessions are quiet, and print their last replies.

    An open question makes the exit code 5. So does a permission request, with no terminal. Ctrl-C only
    detaches.
    """
    client = connect()
    tops = [client.summary(name).name for name in names]
    follower = Follower(client, None) if sys.stdin.isatty() and output.stderr.is_terminal else None
    if follower:
        follower.asks = False
        follower.concerns = lambda asker: any(is_within(asker, top) for top in tops)
    waits = {
        top: client.start_wait(top, tree=tree, timeout=timeout, until_person=not follower) for top in tops
    }
    results: dict[str, Waited] = {}
    # Two states say that waiting on is of no use.
    while len(results) < len(waits) and not {"needs_person", "capacity"} & {
        r.state for r in results.values()
    }:
        unanswered = [request for name, request in waits.items() if name not in results]
        list(follower.events(*unanswered) if follower else client.notifications(None, *unanswered))
        results = {name: client.result(request) for name, request in waits.items() if request.done}

    worst = min(results.values(), key=lambda result: list(ending.ENDINGS).index(result.state))
    if output.as_json():
        each = [{"name": name, **as_dict(result)} for name, result in results.items()]
        output.print_json({**as_dict(worst), "sessions": each} if len(names) > 1 else worst)
    for name, result in results.items():
        if not output.as_json():
            if len(names) > 1:
                output.stdout.line((f"{name}: {result.state}", "bold"))
            output.print_reply(result.text)
        ending.explain(client, name, result)
        ending.suggest(ending.next_command(client, name, result))
    return ending.ENDINGS[worst.state][0]
