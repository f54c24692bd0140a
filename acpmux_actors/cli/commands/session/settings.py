"""The `acpmux session` commands that read or set a limit."""

import click

from acpmux_actors.cli import offerings, output
from acpmux_actors.cli.new_options import POLICIES, effort_option, mode_option
from acpmux_actors.cli.params import (
    POSITIVE,
    at_most_one,
    cap_ms,
    command_line,
    completing,
    connect,
    dollars,
    name_argument,
)
from acpmux_actors.cli.root import Group, examples
from acpmux_actors.view import spending, words

verbs = Group()


@verbs.command(
    "turn-cap", epilog=examples("acpmux session turn-cap lead", "acpmux session turn-cap lead --minutes 10")
)
@name_argument
@click.option(
    "--minutes", type=cap_ms, metavar="N", help="Set this session's own cap: minutes, or as in 90s or 8h."
)
@click.option("--off", is_flag=True, help="No cap, even for a coordinator.")
@click.option("--clear", is_flag=True, help="Return to the default.")
def turn_cap(name: str, minutes: int | None, off: bool, clear: bool) -> None:
    """Read or set the turn cap.

    Past it, agents' mail waits for the next turn and the agent is asked to end this one.
    """
    at_most_one(minutes=minutes, off=off, clear=clear)
    cap = connect().set_turn_cap(name, 0 if off else None if clear else minutes or ...)
    output.report(cap, words.turn_cap(cap))


@verbs.command(epilog=examples("acpmux session coordinator lead --on"))
@name_argument
@click.option("--on/--off", default=None, help="Mark it, or remove the mark.")
def coordinator(name: str, on: bool | None) -> None:
    """Read or set the coordinator mark.

    A coordinator's default turn cap is 20 minutes.
    """
    state = connect().set_coordinator(name, on)
    mark = "coordinator" if state.coordinator else "not a coordinator"
    output.report(state, f"{mark}; {words.cap(state.effective_turn_cap_ms)}")


@verbs.command(epilog=examples("acpmux session capacity lead", "acpmux session capacity lead 4"))
@name_argument
@click.argument("slots", metavar="[N]", type=POSITIVE, required=False)
def capacity(name: str, slots: int | None) -> None:
    """Read or set how many descendants may work at once."""
    state = connect().set_capacity(name, slots)
    output.report(
        state, f"capacity {state.capacity}: {words.slots(state.active, state.capacity, state.waiting)}"
    )


@verbs.command(epilog=examples("acpmux session budget lead --cost 20", "acpmux session budget lead --clear"))
@name_argument
@click.option("--turns", "--max-turns", type=POSITIVE, metavar="N", help="Pause it after this many in all.")
@click.option("--tokens", "--max-tokens", type=POSITIVE, metavar="N", help="Pause it after this many in all.")
@click.option("--cost", "--max-cost", type=dollars, metavar="DOLLARS", help="Pause it at this cost in all.")
@click.option("--clear", is_flag=True, help="Lift the limits that are not given here.")
def budget(name: str, turns: int | None, tokens: int | None, cost: float | None, clear: bool) -> None:
    """Read or set a tree's budget."""
    other = None if clear else ...
    client = connect()
    state = client.set_budget(name, turns=turns or other, tokens=tokens or other, cost=cost or other)
    output.report(state, f"{spending.budget(state)}; spent {spending.usage(state.spent)}")
    if (turns or tokens or cost or clear) and (root := client.summary(name)).paused:
        output.note(f"{root.name} is still paused. {words.how_to_resume(root)}")


@verbs.command(epilog=examples("acpmux session model lead", "acpmux session model lead opus --effort high"))
@name_argument
@click.argument(
    "model",
    required=False,
    shell_complete=completing(lambda client, name: client.set_model(name).model.offered),
)
@effort_option
@mode_option
def model(name: str, model: str | None, effort: str | None, mode: str | None) -> None:
    """Read or set the model, its effort and the agent's mode.

    A mode in which the agent acts unasked needs the policy approve-all, and no deny rules.
    """
    offered = connect().set_model(name, model, effort=effort, mode=mode)
    if output.as_json():
        output.print_json(offered)
    else:
        output.stdout.lines(offerings.lines(offered))


@verbs.command(epilog=examples("acpmux session policy lead approve-edits"))
@name_argument
@click.argument("policy", type=POLICIES, required=False)
def policy(name: str, policy: str | None) -> None:
    """Read or set a tree's permission policy."""
    state = connect().set_policy(name, policy)
    output.report(state, state.policy)


@verbs.command(epilog=examples("acpmux session check fix", 'acpmux session check fix "make test"'))
@name_argument
@click.argument("command", metavar="[CMD]", type=command_line, required=False)
def check(name: str, command: str | None) -> None:
    """Read or set the check of a tree whose work lands.

    A new one runs on the result at once, and lifts the pause of a check that could not run.
    """
    state = connect().set_check(name, command)
    output.report(state, state.check or "no check")


@verbs.command(epilog=examples("acpmux session share lead --on"))
@name_argument
@click.option("--on/--off", default=None, help="Open it, or close it again.")
def share(name: str, on: bool | None) -> None:
    """Read or set whether other trees' agents may read a tree and send it mail."""
    state = connect().set_shared(name, on)
    output.report(state, "shared" if state.shared else "not shared")
