"""Print the script for shell completion."""

import click
from click.shell_completion import BashComplete, FishComplete, ZshComplete

from acpmux_actors.cli.root import examples

SHELLS = {"bash": BashComplete, "zsh": ZshComplete, "fish": FishComplete}


@click.command(
    epilog=examples(
        'eval "$(acpmux completion bash)"    # in ~/.bashrc',
        'eval "$(acpmux completion zsh)"     # in ~/.zshrc',
        "acpmux completion fish | source     # in ~/.config/fish/config.fish",
    )
)
@click.argument("shell", type=click.Choice(list(SHELLS)))
@click.pass_context
def completion(ctx: click.Context, shell: str) -> None:
    """Print the script that completes commands, options and session names."""
    click.echo(SHELLS[shell](ctx.find_root().command, {}, "acpmux", "_ACPMUX_COMPLETE").source())
