"""The options of every command that creates a session."""

from collections.abc import Callable
from functools import wraps
from typing import Any, get_args

import click

from acpmux_actors.cli.params import POSITIVE, Function, command_line, dollars, session_names
from acpmux_actors.core.vocabulary import Policy
from acpmux_actors.system.spelling import absolute

POLICIES = click.Choice(get_args(Policy))


def _rule_option(name: str, effect: str) -> Callable[[Function], Function]:
    return click.option(
        name,
        multiple=True,
        metavar="RULE",
        callback=lambda _, __, rules: [*rules] or None,
        help=f"{effect} Repeatable.",
    )


allow_option = _rule_option("--allow", "Let the tree run such commands unasked, as in 'pytest *'.")
deny_option = _rule_option("--deny", "Refuse such commands under any policy, as in 'git push *'.")
effort_option = click.option("--effort", metavar="EFFORT", help="How hard its model thinks, as in high.")
mode_option = click.option("--mode", metavar="MODE", help="One of its agent's modes, as in plan.")

_OPTIONS = [
    click.option("-n", "--name", metavar="NAME", help="Its name. By default one is made up."),
    click.option(
        "-m", "--harness", metavar="HARNESS[/MODEL]", help="Which agent to run, and on which model."
    ),
    effort_option,
    mode_option,
    click.option(
        "--cwd", type=click.Path(file_okay=False), help="Where it works: here, or where its parent does."
    ),
    click.option("--policy", type=POLICIES, help="Which permission requests are answered for you."),
    allow_option,
    deny_option,
    click.option(
        "--writable",
        type=click.Path(),
        multiple=True,
        metavar="DIR",
        callback=lambda _, __, paths: [*map(absolute, paths)] or None,
        help="Let a sandboxed tree write there too. Repeatable.",
    ),
    click.option("--capacity", type=POSITIVE, metavar="N", help="How many descendants may work at once."),
    click.option("--coordinator", is_flag=True, help="Have it split the work into tasks, under a turn cap."),
    click.option("--max-turns", type=POSITIVE, metavar="N", help="Pause the tree after this many turns."),
    click.option("--max-tokens", type=POSITIVE, metavar="N", help="Pause the tree after this many tokens."),
    click.option(
        "--max-cost", type=dollars, metavar="DOLLARS", help="Pause the tree once it has cost this much."
    ),
    click.option(
        "--fallback", metavar="HARNESS[/MODEL]", help="Give the tasks to this agent when theirs cannot work."
    ),
    click.option(
        "--parent", metavar="NAME", shell_complete=session_names, help="Make it this session's child."
    ),
    click.option(
        "--worktree/--no-worktree", default=None, help="Give it a git worktree of its own, or none."
    ),
    click.option("--worktrees", is_flag=True, help="Give each descendant a git worktree of its own."),
    click.option(
        "--with-changes/--from-head",
        default=None,
        help="Whether the tree's new worktrees get the uncommitted edits.",
    ),
    click.option(
        "--check",
        type=command_line,
        metavar="CMD",
        help="Land only work that this shell command accepts. Implies --worktree and --worktrees.",
    ),
    click.option("--setup", type=command_line, metavar="CMD", help="Run this in each new worktree first."),
    click.option("--shared", is_flag=True, help="Let other trees' agents read it and send it mail."),
    click.option("--host", metavar="HOST", help="Run it on this entry of `hosts` in config.json."),
    click.option(
        "--task-host",
        "task_hosts",
        multiple=True,
        metavar="HOST",
        callback=lambda _, __, hosts: [*hosts] or None,
        help="Spread the tasks over these hosts, or `local`. Repeatable. Implies --worktree and --worktrees.",
    ),
]


def new_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Adds the options. They reach the command as the keyword arguments of `Client.new`."""

    @wraps(command)
    def with_model(*, harness: str | None, **options: Any) -> Any:
        harness, _, model = (harness or "").partition("/")
        return command(harness=harness or None, model=model or None, **options)

    decorated: Callable[..., Any] = with_model
    for option in reversed(_OPTIONS):
        decorated = option(decorated)
    return decorated
