"""What every command has: --json, examples, and help with a mistyped name."""

from typing import Any

import click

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
