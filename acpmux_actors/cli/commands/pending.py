"""List the open permission requests and questions."""

import click

from acpmux_actors.cli import output
from acpmux_actors.cli.params import connect
from acpmux_actors.cli.question import describe
from acpmux_actors.cli.root import examples
from acpmux_actors.view.swarm import Need
from acpmux_actors.view.text import duration, now_ms


@click.command(epilog=examples("acpmux pending", "acpmux session allow lead/tests", "acpmux answer lead 2"))
def pending() -> None:
    """List the permission requests that wait for you, each with its command or diff, and the questions."""
    asked = connect().asked()
    if output.as_json():
        return output.print_json(asked)
    needs = [
        *((each.at, Need.of_request(each)) for each in asked.pending),
        *((each.at, Need.of_question(each)) for each in asked.questions),
    ]
    for number, (at, need) in enumerate(needs):
        footer = f"  Asked {duration(now_ms() - at)} ago. {need.remedy}\n"
        output.stdout.write("\n" * bool(number), *describe(need), (footer, "dim"))
    return None if needs else output.note("No permission request or question is open.")
