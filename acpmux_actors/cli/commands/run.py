"""`acpmux run`."""

import json
import signal
import time
from typing import Any

import click

from acpmux_actors.cli import ending, output
from acpmux_actors.cli.follow import Follower
from acpmux_actors.cli.group import examples
from acpmux_actors.cli.new_options import new_options
from acpmux_actors.cli.params import at_most_one, connect, message, timeout_option
from acpmux_actors.cli.progress import Progress
from acpmux_actors.client import Client, Record, Refusal, scratch
from acpmux_actors.system.home import Home


@click.command(
    epilog=examples(
        'acpmux run "Fix the failing tests"',
        'acpmux run -m codex --capacity 4 --worktrees --policy approve-edits "Port each module"',
        "acpmux run --ephemeral --timeout 600 --json - < task.md",
    )
)
@new_options
@timeout_option("Cancel the tree after this long.")
@click.option("--ephemeral", is_flag=True, help="Use a scratch home, and leave no process behind.")
@click.argument("text")
def run(text: str, timeout: float | None, ephemeral: bool, **options: Any) -> int:
    """Give TEXT to a new tree, show its progress until it is quiet, and print the root's last reply.

    TEXT as - is read from stdin. Ctrl-C cancels the tree. With no terminal, a permission request ends
    the command with exit code 5, and stays open unless the run is --ephemeral.
    """
    at_most_one(ephemeral=ephemeral, parent=options["parent"])
    text = message(text)
    client = _ephemeral_client() if ephemeral else connect()
    deadline = None if timeout is None else time.monotonic() + timeout
    try:
        top = client.new(timeout=timeout, **options)
    except Refusal as refusal:
        if refusal.reason != "timeout":
            raise
        return _never_started()  # the daemon abandons the start when this connection closes
    how_to_go_on = f"Go on with `acpmux send {top.name} TEXT`."
    try:
        result = _work(client, top, text, deadline, ephemeral)
    except KeyboardInterrupt:
        client.cancel(top.session_id, tree=True)
        output.note(f"Cancelled {top.name} and its descendants.", "" if ephemeral else f" {how_to_go_on}")
        raise

    if result.state == "timeout":
        client.cancel(top.session_id, tree=True)
    if output.as_json():
        output.print_json({**result, "sessionId": top.session_id, "name": top.name})
    else:
        output.print_reply(result.text)
    if result.state == "timeout":
        output.note((f"Cancelled {top.name} after {timeout:g} s. ", "yellow"), "Give it a longer --timeout.")
    elif ephemeral:
        policy = "choose a --policy, or " if result.state == "needs_person" else ""
        ending.explain(top.name, result, f"Its home is not kept: {policy}run it without --ephemeral.")
    else:
        ending.explain(top.name, result)
    return ending.exit_code(result)


def _never_started() -> int:
    reason = "the agent was still starting"
    result = Record(state="timeout", reason=reason, text="", usage={"turns": 0, "tokens": None})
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


def _ephemeral_client() -> Client:
    # Being told to end must clean up just as Ctrl-C does.
    for number in signal.SIGTERM, signal.SIGHUP:
        signal.signal(number, signal.default_int_handler)
    return click.get_current_context().with_resource(scratch(_usual_config()))


def _usual_config() -> dict[str, Any]:
    path = Home().config
    try:
        with open(path, "rb") as file:
            config = json.load(file)
        return {**config}
    except FileNotFoundError:
        return {}
    except (ValueError, TypeError) as error:
        raise Refusal("config.invalid", f"{path} is not a JSON object ({error}). Fix or remove it.") from None
