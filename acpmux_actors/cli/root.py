"""The table of commands. A command's module is imported only when it is used, to keep start-up short."""

from importlib import import_module

import click

from acpmux_actors import __version__
from acpmux_actors.cli.group import Group, examples

# Each name's module in `commands`, which has a click command of that name, and its line in --help.
COMMANDS = {
    "demo": ("demo", "See a scripted swarm work, with no agent or key."),
    "run": ("run", "Give a task to a new tree, and print its reply."),
    "new": ("new", "Create a session."),
    "send": ("send", "Send mail to a session."),
    "ls": ("ls", "List the sessions."),
    "tree": ("tree", "Report what needs you, and how each tree stands."),
    "top": ("top", "Watch and steer the sessions, live."),
    "timeline": ("timeline", "Draw where a tree's time went, as an SVG."),
    "last": ("last", "Print a session's last reply."),
    "attach": ("log", "Follow a session as it works."),
    "wait": ("wait", "Wait until sessions are quiet."),
    "pending": ("permissions", "List the open permission requests."),
    "trust": ("trust", "Let agents start in a project that has settings for them."),
    "session": ("session", "Inspect, steer, limit or remove one session."),
    "forum": ("forum", "Announce rules to every session."),
    "offers": ("offers", "List and answer the work that agents offer."),
    "acp": ("acp", "Serve ACP on stdio, for an editor."),
    "doctor": ("doctor", "Check the daemon, the agents and the hosts."),
    "daemon": ("daemon", "Start, stop or inspect the daemon."),
    "host": ("host", "Serve the host link on stdio, on another machine."),
    "simulate": ("simulate", "Check random swarms and faults on a virtual clock."),
    "completion": ("completion", "Print the script for shell completion."),
}

# What other tools call these, for the hint after an unknown command.
SYNONYMS = {
    "help": "--help",
    "list": "ls",
    "ps": "ls",
    "log": "session tail",
    "kill": "session cancel",
    "pause": "session cancel",
    "approve": "session allow",
    "delete": "session rm",
}


class LazyGroup(Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if not args and not ctx.resilient_parsing:
            from acpmux_actors.cli.commands.top import can_draw

            args = ["top"] if can_draw() else []
        return super().parse_args(ctx, args)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in COMMANDS and cmd_name not in self.commands:
            module = import_module(f"acpmux_actors.cli.commands.{COMMANDS[cmd_name][0]}")
            self.add_command(getattr(module, cmd_name), cmd_name)
        return super().get_command(ctx, cmd_name)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, (_, summary) in COMMANDS.items()])

    def spellings(self, ctx: click.Context) -> dict[str, str]:
        known: dict[str, str] = {}
        for name in ("daemon", "session"):
            group = self.get_command(ctx, name)
            assert isinstance(group, Group)
            known |= {verb: f"{name} {verb}" for verb in group.commands}
        return known | SYNONYMS | super().spellings(ctx)


@click.group(
    cls=LazyGroup,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog=examples(
        'acpmux run "Fix the failing tests"',
        'acpmux new -n lead --coordinator --capacity 4 "Split the migration among your agents"',
        "acpmux tree",
    ),
)
@click.version_option(__version__, message="acpmux %(version)s")
def acpmux() -> None:
    """Run swarms of coding agents, with bounded turns and durable mail.

    Any command that needs the daemon starts it. State lives in ACPMUX_HOME, by default ~/.acpmux-actors.
    With no command, on a terminal, it opens the live view.
    """
