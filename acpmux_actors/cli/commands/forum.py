"""Announce rules to every session."""

import click

from acpmux_actors.cli import output
from acpmux_actors.cli.params import connect, message
from acpmux_actors.cli.root import Group, examples
from acpmux_actors.view.text import indent

EXAMPLE = 'acpmux forum announce --key freeze --urgent "Do not push to main"'


@click.group(cls=Group, epilog=examples(EXAMPLE, "acpmux forum retire freeze"))
def forum() -> None:
    """Announce rules. Yours reach every session; an agent's reach its own tree."""


@forum.command(epilog=examples(EXAMPLE))
@click.option("--key", required=True, metavar="KEY", help="A later rule with this key replaces it.")
@click.option("--urgent", is_flag=True, help="Also steer it into every running turn.")
@click.argument("text")
def announce(key: str, urgent: bool, text: str) -> None:
    """Post a rule. Each session gets it once, with its next turn."""
    text = message(text)
    output.report(connect().announce(key, text, urgent=urgent), f"announced {key}")


@forum.command(epilog=examples("acpmux forum rules"))
def rules() -> None:
    """List the rules in force."""
    if_none = "No rule is in force. Post one with `acpmux forum announce`."
    for rule in output.listing("rules", connect().rules(), if_none):
        scope = f"from {rule.from_agent or 'the person'} to {rule.tree or 'all'}"
        output.stdout.line((rule.key, "bold"), (f" {scope}{', urgent' if rule.urgent else ''}", "dim"))
        output.stdout.line(indent(rule.text, "  "))


@forum.command(epilog=examples("acpmux forum retire freeze"))
@click.argument("key")
def retire(key: str) -> None:
    """Withdraw a rule."""
    output.report(connect().retire(key), f"retired {key}")
