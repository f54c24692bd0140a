"""The `acpmux session` commands that stop, open, copy and remove."""

import os
import signal

import click

from acpmux_actors.cli import cleanup, output, question
from acpmux_actors.cli.params import connect, name_argument, tree_option
from acpmux_actors.cli.question import create
from acpmux_actors.cli.root import Group, examples
from acpmux_actors.client import Client, Refusal, as_dict
from acpmux_actors.system.spelling import laid_over, with_home
from acpmux_actors.view import words
from acpmux_actors.view.swarm import SwarmState
from acpmux_actors.view.text import count, one_line, some

verbs = Group()


def _whom(name: str, tree: bool) -> str:
    return f"{name} and its descendants" if tree else name


@verbs.command(epilog=examples("acpmux session cancel lead/api", "acpmux session cancel lead --tree"))
@name_argument
@tree_option
def cancel(name: str, tree: bool) -> None:
    """End the running turn, and pause the session.

    Its mail is kept. `session resume`, or new mail from you, lifts the pause.
    """
    client = connect()
    result = client.cancel(name, tree=tree)
    pause = "" if client.is_agent else f"; paused until `acpmux session resume {name}`"
    output.report(result, f"cancelled {_whom(name, tree)}{pause}")
    swarm = SwarmState(client.sessions(name))
    top = swarm.listed()[0].name
    if not tree and (working := [each for each in swarm.at_work() if each != top]):
        how_to_stop = f"Stop those too with `acpmux session cancel {top} --tree`."
        output.warn(f"Still at work: {some(working)}. {how_to_stop}")


@verbs.command(epilog=examples("acpmux session resume lead --tree"))
@name_argument
@tree_option
def resume(name: str, tree: bool) -> None:
    """Lift a pause, so that waiting mail goes in.

    Descendants that were paused along with it go on too. On a root, a used-up budget starts again.
    """
    client = connect()
    was_paused = client.summary(name).paused
    result = client.resume(name, tree=tree)
    if output.as_json():
        output.print_json(result)
        return
    session = client.summary(name)
    if session.paused:  # its mail ran into the tree's budget
        output.stdout.line(f"{name} is paused again: {one_line(session.paused)}")
        output.note(words.how_to_resume(session))
        return
    output.stdout.line(f"resumed {_whom(name, tree)}" if was_paused or tree else f"{name} was not paused")
    if not tree and (left := sum(bool(each.paused) for each in client.sessions(name))):
        output.note(f"Still paused: {count(left, 'descendant')}. Add --tree to resume those too.")


@verbs.command(
    "open", epilog=examples("acpmux session open lead/api", "acpmux session open lead -- --verbose")
)
@name_argument
@click.argument("arguments", metavar="[-- ARGUMENT...]", nargs=-1)
def open_(name: str, arguments: tuple[str, ...]) -> int:
    """Continue a session's conversation in its agent's own program.

    The session is paused meanwhile, and its mail waits. When you leave the program it goes on, and knows what
    was said there. That program follows its own settings, not the tree's policy.
    """
    import subprocess

    cleanup.exit_on(signal.SIGTERM, signal.SIGHUP)
    with Client() as client:
        own = client.release(name)
    try:
        env = laid_over(os.environ, as_dict(own.env)) | {"PWD": own.cwd}
        argv = [*(with_home(word, env) for word in own.argv), *arguments]
        signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C is for the program
        code = subprocess.call(argv, cwd=own.cwd, env=env)
    except OSError as error:
        raise Refusal(
            "open.failed", f"{own.argv[0]} could not be run in {own.cwd}: {error.strerror}."
        ) from None
    finally:
        connect().take_back(name)
    if output.as_json():
        output.print_json({"argv": argv, "cwd": own.cwd, "exitCode": code})
    else:
        session = connect().summary(name)
        output.note(
            f"{name} is still paused. {words.how_to_resume(session)}"
            if session.paused
            else f"{name} goes on."
        )
    return int(code != 0)


@verbs.command(epilog=examples("acpmux session fork lead -n second-opinion"))
@name_argument
@click.option("-n", "--name", "new_name", metavar="NEW", help="The fork's name. By default one is made up.")
def fork(name: str, new_name: str | None) -> None:
    """Start a new root from a session's conversation.

    It has the same harness, directory, policy, capacity and budget, but no turn cap, children or mail.
    """
    client = connect()
    summary = create(client, lambda: client.fork(name, new_name))
    output.report(summary, summary.name)


@verbs.command(epilog=examples("acpmux session rm lead/api", "acpmux session rm lead --tree"))
@name_argument
@tree_option
@click.option("-y", "--yes", is_flag=True, help="Do not ask before ending running work or dropping mail.")
def rm(name: str, tree: bool, yes: bool) -> None:
    """Remove a session, with its mail and its log. A worktree that holds work is kept, and named."""
    client = connect()
    if not yes and question.can_ask(client):
        doomed = client.sessions(name)
        working = [each.name for each in doomed if each.status != "idle"]
        mail = sum(each.queued for each in doomed)
        losses = [f"ends the work of {some(working)}"] * bool(working)
        losses += [f"drops {count(mail, 'waiting message')}"] * bool(mail)
        asked, answers = f"This {' and '.join(losses)}.", {"y": "Remove it", "n": "Keep it"}
        if losses and (tree or len(doomed) == 1) and question.choose(asked, answers, "n") == "n":
            raise Refusal("command.declined", "Nothing was removed.")
    result = client.remove(name, tree=tree)
    output.report(result, f"removed {_whom(name, tree)}")
    for kept in [] if output.as_json() else result.kept:
        output.stdout.line(one_line(f"kept {kept.path} ({kept.name}, branch {kept.branch}): {kept.reason}"))
