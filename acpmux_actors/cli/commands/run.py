"""Give a task to a new tree, and print its reply."""

import signal
import time
from collections import defaultdict
from functools import partial
from typing import Any

import click

from acpmux_actors.cli import cleanup, ending, failure, merging, output
from acpmux_actors.cli.attachments import attach_option
from acpmux_actors.cli.first_work import FirstWork, make_it_land, tasks_option
from acpmux_actors.cli.follow import Follower
from acpmux_actors.cli.new_options import new_options
from acpmux_actors.cli.params import at_most_one, connect, stdin_option, timeout_option
from acpmux_actors.cli.root import examples
from acpmux_actors.client import Client, ClientRequest, Refusal, as_dict
from acpmux_actors.client.results import Event, Summary, Waited
from acpmux_actors.view import board
from acpmux_actors.view.reading import read_boards
from acpmux_actors.view.text import duration, now_ms, parts
from acpmux_actors.view.transcript import LogReader, Passage, provenance

REDRAW_SECONDS = 0.5


@click.command(
    epilog=examples(
        'acpmux run "Fix the failing tests"',
        'acpmux run -m codex --capacity 4 --worktrees --policy approve-edits "Port each module"',
        "acpmux run -n fix --coordinator --check 'pytest --junitxml=\"$ACPMUX_JUNIT\"' 'Fix every test'",
        'acpmux run --tasks plan.md --check "make test" --merge',
        'git diff | acpmux run --stdin "Review this"',
        "acpmux run --ephemeral --timeout 10m --json - < task.md",
    )
)
@new_options
@tasks_option
@click.option("--merge", is_flag=True, help="Land the work, and merge it into your branch if all goes well.")
@timeout_option("Cancel the tree after this long.")
@click.option("--ephemeral", is_flag=True, help="Use a scratch home, and leave no process behind.")
@attach_option
@stdin_option
@click.argument("text", required=False)
def run(
    text: str | None,
    stdin: bool,
    tasks: str | None,
    merge: bool,
    timeout: float | None,
    ephemeral: bool,
    **options: Any,
) -> int:
    """Give TEXT to a new tree, show its progress until it is quiet, and print the root's last reply.

    TEXT as - is read from stdin, and with --tasks it may be left out. Ctrl-C and SIGTERM cancel the tree;
    SIGHUP only detaches. On a terminal you answer permission requests and questions here. With none, one
    that the work waits for ends the command with exit code 5, and stays open unless the run is --ephemeral.
    """
    cleanup.exit_on(signal.SIGTERM)
    at_most_one(ephemeral=ephemeral, parent=options["parent"])
    for other in (
        {"parent": options["parent"]},
        {"host": options["host"]},
        {"no_worktree": options["worktree"] is False},
    ):
        at_most_one(merge=merge, **other)
    if merge:
        make_it_land(options)
    work = FirstWork.read(text if tasks else text or "", stdin, tasks, options)
    if ephemeral:
        client = click.get_current_context().with_resource(cleanup.guarded_scratch())
        options["trust"] = partial(cleanup.trust_for_good, client)
    else:
        client = connect()
    deadline = None

    def new(**options: Any) -> Summary:
        nonlocal deadline  # the time that the person takes to answer does not count
        deadline = None if timeout is None else time.monotonic() + timeout
        return client.new(timeout=timeout, **options)

    try:
        top = work.create(client, new, **options)
    except Refusal as refusal:
        if refusal.reason != "timeout":
            raise
        return _never_started()  # the daemon abandons the start when this connection closes
    try:
        return _conclude(
            client, top, _work(client, top, work, deadline, ephemeral), timeout, ephemeral, merge
        )
    except (KeyboardInterrupt, SystemExit):
        client.cancel(top.session_id, tree=True)
        command = f"send {top.name} TEXT" if work.text else f"session resume {top.name}"
        how_to_go_on = "" if ephemeral else f" Go on with `acpmux {command}`."
        output.note(f"Cancelled {top.name} and its descendants.{how_to_go_on}")
        raise


def _conclude(
    client: Client, top: Summary, result: Waited, timeout: float | None, ephemeral: bool, merge: bool
) -> int:
    remedy = None
    if result.state == "timeout":
        client.cancel(top.session_id, tree=True)
        remedy = f"Cancelled it after {timeout:g} s. Give it a longer --timeout."
    elif ephemeral:
        policy = "choose a --policy, or " if result.state == "needs_person" and client.pending() else ""
        remedy = f"Its home is not kept: {policy}run it without --ephemeral."
    printed = {**as_dict(result), "sessionId": top.session_id, "name": top.name}
    if result.state == "needs_person" and not ephemeral:
        printed["remedies"] = [need.remedy for need in ending.asked(client, top.name)]
    if not output.as_json():
        output.print_reply(result.text)
    try:
        code = ending.explain(client, top.name, result, remedy)
        if merge and result.state == "done":
            printed["merged"] = merged = merging.merge(client, top.session_id)
            output.note((merging.describe(merged), "green"))
    finally:
        if output.as_json():
            output.print_json(printed)
    if ephemeral and result.branch:  # no later command could
        kept = [each.branch for each in client.clean().kept]
        ending.suggest(f"git merge {result.branch}" if result.branch in kept else "")
    else:
        ending.suggest(ending.next_command(client, top.name, result, is_merged="merged" in printed))
    return code


def _never_started() -> int:
    reason, usage = "the agent was still starting", {"turns": 0, "tokens": None, "cost": None}
    if output.as_json():
        output.print_json({"state": "timeout", "reason": reason, "text": "", "usage": usage, "failed": []})
    output.note((f"Timed out: {reason}. ", "yellow"), "Give it a longer --timeout, or see `acpmux doctor`.")
    return failure.TIMEOUT


def _work(client: Client, top: Summary, work: FirstWork, deadline: float | None, ephemeral: bool) -> Waited:
    follower = Follower(client, top, deadline and max(0, deadline - time.monotonic()))
    follower.home_lasts = not ephemeral
    client.attach(top.session_id, 0, tree=True)  # the first check may have begun
    work.give(client, top)
    readers, names = defaultdict[str, LogReader](LogReader), {top.session_id: top.name}
    while True:
        answered = follower.answered
        waiting = client.start_wait(
            top.session_id, tree=True, timeout=follower.remaining, until_person=not follower.asks
        )
        try:
            _show_progress(client, follower, top, waiting, readers, names)
        finally:
            output.stderr.status("")
        if (result := client.result(waiting)).state != "needs_person":
            return result
        follower.catch_up()
        if follower.answered == answered:  # or else the result may be from before the answer
            return result


def _show_progress(
    client: Client,
    follower: Follower,
    top: Summary,
    waiting: ClientRequest[Waited],
    readers: dict[str, LogReader],
    names: dict[str, str],
) -> None:
    swarm = follower.swarm

    def stamp(at: int) -> str:
        return f"{duration(at - top.created_at):>6} "

    def show_status() -> None:
        if output.stderr.is_terminal:
            root = swarm.tree_of(top)[0]
            facts = [f"{root.name} {parts(swarm.status_line(root, now_ms()))[0]}", *swarm.tree_facts(root)]
            if not top.parent and (tasks := read_boards(client, swarm).boards.get(root.name)):
                facts[1:1] = filter(None, [board.progress(tasks), board.checking(tasks, now_ms())])
            output.stderr.status(stamp(now_ms()) + " · ".join(facts))

    def step(event: Event) -> Passage | None:
        if event.kind == "created":
            names[event.session_id] = event.msg.name
        if event.kind == "user_message" and provenance(event).get("kind") == "turn_cap":
            return Passage("step", event.at, "reached its turn cap", "yellow")
        reader = readers[event.session_id]
        if author := swarm.summaries.get(event.session_id):  # whose first events come before its worktree
            reader.cwd = author.cwd
        passage = reader.read(event)
        return passage if passage and passage.kind in ("tool", "step", "landing") else None

    while not waiting.done and follower.remaining != 0:
        show_status()
        for event in follower.events(waiting, seconds=REDRAW_SECONDS if output.stderr.is_terminal else None):
            if passage := step(event):
                subject = passage.subject or names.get(event.session_id, "?")
                output.note((stamp(event.at), "dim"), (subject, "bold"), " ", (passage.text, passage.style))
                for text, style in map(parts, passage.body):
                    output.note((text.rstrip("\n"), style))
                if event.kind == "landing_note":
                    output.keep_warning(event.msg.text)
                show_status()
