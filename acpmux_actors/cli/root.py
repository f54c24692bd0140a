"""The groups of commands. Each has --json, and help with a mistyped name.

A command is the file of its name in `commands`, which is imported only when used, to keep start-up short.
"""

import os
from importlib import import_module
from keyword import iskeyword
from typing import Any

import click

from acpmux_actors import __version__
from acpmux_actors.cli import output

FOLDER = os.path.join(os.path.dirname(__file__), "commands")
# The head of the list in --help. The rest follows by the alphabet.
FIRST = (
    *("demo", "run", "new", "send", "task", "report", "diff", "merge", "clean"),
    *("ls", "tree", "top", "timeline", "last", "attach", "wait", "pending", "answer"),
)
# What other tools call these, for the hint after an unknown command.
SYNONYMS = {
    "help": "--help",
    "list": "ls",
    "ps": "ls",
    "log": "session tail",
    "kill": "session cancel",
    "pause": "session cancel",
    "approve": "session allow",
    "reply": "answer",
    "questions": "pending",
    "delete": "session rm",
    "retry": "task retry",
    "land": "merge",
}
# `output.set_up` finds it before any parsing, so that usage errors obey it too.
JSON_OPTION = click.Option(["--json"], is_flag=True, expose_value=False, help="Print JSON, for scripts.")


def examples(*commands: str) -> str:
    """An epilog for --help."""
    return "\b\nExamples:\n" + "\n".join(f"  {command}" for command in commands)


class Group(click.Group):
    group_class = type

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.params.append(JSON_OPTION)

    def add_command(self, cmd: click.Command, name: str | None = None) -> None:
        if JSON_OPTION not in cmd.params:
            cmd.params.append(JSON_OPTION)
        super().add_command(cmd, name)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def spellings(self, ctx: click.Context) -> dict[str, str]:
        """What to type, for each word that the user may have meant."""
        return {name: name for name in self.list_commands(ctx)}

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if not ctx.resilient_parsing and not self.get_command(ctx, args[0]):
            from difflib import get_close_matches

            spellings = self.spellings(ctx)
            near = get_close_matches(args[0], spellings, n=1)
            if near == ["stop"] and any(not arg.startswith("-") for arg in args[1:]):
                near = ["cancel"] if "cancel" in spellings else []  # one session is meant, not all of them
            hint = f" Did you mean `{ctx.command_path} {spellings[near[0]]}`?" if near else ""
            ctx.fail(f"No such command {args[0]!r}.{hint}")
        return super().resolve_command(ctx, args)


class LazyGroup(Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if not args and not ctx.resilient_parsing:
            args = ["top"] if output.can_draw() else []
        return super().parse_args(ctx, args)

    def list_commands(self, ctx: click.Context) -> list[str]:
        names = [name.removesuffix(".py") for name in os.listdir(FOLDER)]
        return [*FIRST, *sorted(name for name in names if name.isalpha() and name not in FIRST)]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.commands and cmd_name in self.list_commands(ctx):
            module = import_module(f"{__package__}.commands.{cmd_name}")
            self.add_command(getattr(module, cmd_name + "_" * iskeyword(cmd_name)), cmd_name)
        return super().get_command(ctx, cmd_name)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, _first_line(name)) for name in self.list_commands(ctx)])

    def spellings(self, ctx: click.Context) -> dict[str, str]:
        known: dict[str, str] = {}
        for name in ("daemon", "session"):
            group = self.get_command(ctx, name)
            assert isinstance(group, Group)
            known |= {verb: f"{name} {verb}" for verb in group.commands}
        return known | SYNONYMS | super().spellings(ctx)


def _first_line(command: str) -> str:
    """Of its file's docstring, which is read and not imported."""
    path = os.path.join(FOLDER, command)
    with open(f"{path}/__init__.py" if os.path.isdir(path) else f"{path}.py", encoding="utf-8") as file:
        return file.readline().strip('"\n')


@click.group(
    cls=LazyGroup,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog=examples(
        'acpmux run "Fix the failing tests"',
        'acpmux run -n port --coordinator --check "make test" "Split the migration among your agents"',
        "acpmux merge port",
        "acpmux tree",
    ),
)
@click.version_option(__version__, message="acpmux %(version)s")
def acpmux() -> None:
    """Run swarms of coding agents, with bounded turns and durable mail.

    Any command that needs the daemon starts it. State lives in ACPMUX_HOME, by default ~/.acpmux-actors.
    With no command, on a terminal, it opens the live view.
    """
