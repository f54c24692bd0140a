"""`acpmux run`."""

import signal
import time
from functools import partial
from typing import Any

import click

from acpmux_actors.cli import ending, output, signals
from acpmux_actors.cli.creating import create
from acpmux_actors.cli.follow import Follower
from acpmux_actors.cli.group import examples
from acpmux_actors.cli.new_options import new_options
from acpmux_actors.cli.params import at_most_one, connect, message, stdin_option, timeout_option
from acpmux_actors.cli.progress import Progress
from acpmux_actors.client import Client, Record, Refusal


@click.command(
    epilog=examples(
        'acpmux run "Fix the failing tests"',
        'acpmux run -m codex --capacity 4 --worktrees --policy approve-edits "Port each module"',
        'git diff | acpmux run --stdin "Review this"',
        "acpmux run --ephemeral --timeout 10m --json - < task.md",
    )
)
@new_options
@timeout_option("Cancel the tree after this long.")
@click.option("--ephemeral", is_flag=True, help="Use a scratch home, and leave no process behind.")
@stdin_option
@click.argument("text", required=False)
def run(text: str | None, stdin: bool, timeout: float | None, ephemeral: bool, **options: Any) -> int:
    """Give TEXT to a new tree, show its progress until it is quiet, and print the root's last reply.

    TEXT as - is read from stdin. Ctrl-C and SIGTERM cancel the tree; SIGHUP only detaches. With no
    terminal, a permission request ends the command with exit code 5, and stays open unless the run is
    --ephemeral.
    """
    signals.exit_on(signal.SIGTERM, *[signal.SIGHUP] * ephemeral)
    at_most_one(ephemeral=ephemeral, parent=options["parent"])
    text = message(text, stdin)
    if ephemeral:
        from acpmux_actors.cli.ephemeral import ephemeral_client, trust_for_good

        client = click.get_current_context().with_resource(ephemeral_client())
        options["trust"] = partial(trust_for_good, client)
    else:
        client = connect()
    deadline = None

    def new(**options: Any) -> Record:
        nonlocal deadline  # the time that the person takes to answer does not count
        deadline = None if timeout is None else time.monotonic() + timeout
        return client.new(timeout=timeout, **options)

    try:
        top = create(client, new, **options)
    except Refusal as refusal:
        if refusal.reason != "timeout":
            raise
        return _never_started()  # the daemon abandons the start when this connection closes
    try:
        return _conclude(client, top, _work(client, top, text, deadline, ephemeral), timeout, ephemeral)
    except (KeyboardInterrupt, SystemExit):
        client.cancel(top.session_id, tree=True)
        how_to_go_on = "" if ephemeral else f" Go on with `acpmux send {top.name} TEXT`."
        output.note(f"Cancelled {top.name} and its descendants.{how_to_go_on}")
        raise


def _conclude(client: Client, top: Record, result: Record, timeout: float | None, ephemeral: bool) -> int:
    if result.state == "timeout":
        client.cancel(top.session_id, tree=True)
    if output.as_json():
        output.print_json({**result, "sessionId": top.session_id, "name": top.name})
    else:
        output.print_reply(result.text)
    ending.list_failed(result)
    if result.state == "timeout":
        output.note((f"Cancelled {top.name} after {timeout:g} s. ", "yellow"), "Give it a longer --timeout.")
    elif ephemeral:
        policy = "choose a --policy, or " if result.state == "needs_person" else ""
        ending.explain(client, top.name, result, f"Its home is not kept: {policy}run it without --ephemeral.")
    else:
        ending.explain(client, top.name, result)
    return ending.exit_code(result)


def _never_started() -> int:
    reason = "the agent was still starting"
    result = Record(state="timeout", reason=reason, text="", usage={"turns": 0, "tokens": None}, failed=[])
    if output.as_json():
        output.print_json(result)
    output.note((f"Timed out: {reason}. ", "yellow"), "Give it a longer --timeout, or see `acpmux doctor`.")
    return ending.exit_code(result)


def _work(client: Client, top: Record, text: str, deadline: float | None, ephemeral: bool) -> Record:
    follower = Follower(client, top, deadline and max(0, deadline - time.monotonic()), lasts=not ephemeral)
    client.attach(top.session_id, tree=True)
    client.send(top.session_id, text)
    waiting = client.start_wait(
        top.session_id, tree=True, timeout=follower.remaining, until_person=not follower.can_ask
    )
    Progress(follower, top).show_until(waiting)
    return client.result(waiting)
