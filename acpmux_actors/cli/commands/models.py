"""List each agent's models, efforts and modes."""

import os
import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING

import click

from acpmux_actors.cli import cleanup, offerings, output
from acpmux_actors.cli.root import examples
from acpmux_actors.client import Client, Refusal
from acpmux_actors.core.settings import Settings
from acpmux_actors.daemon.config import ConfigFile
from acpmux_actors.presets import REAL, program_for
from acpmux_actors.protocol.frames import PYTHON
from acpmux_actors.system.home import Home
from acpmux_actors.system.spelling import laid_over, with_home
from acpmux_actors.view.text import one_line

if TYPE_CHECKING:
    from acpmux_actors.features.models import Offerings


def _installed(settings: Settings) -> list[str]:
    def is_there(harness: str) -> bool:
        program, entry = program_for(harness, settings)[0], settings.harnesses.get(harness)
        env = laid_over(os.environ, entry.env if entry else {})
        return program == PYTHON or bool(shutil.which(with_home(program, env), path=env.get("PATH")))

    return [*filter(is_there, {**REAL, **settings.harnesses})]


def _harness_names(ctx: click.Context, param: object, typed: str) -> list[str]:
    try:
        return [each for each in _installed(ConfigFile(Home().config).read()) if each.startswith(typed)]
    except Refusal:
        return []


@click.command(epilog=examples("acpmux models", "acpmux models claude/opus"))
@click.argument("harnesses", metavar="[HARNESS[/MODEL]]...", nargs=-1, shell_complete=_harness_names)
def models(harnesses: tuple[str, ...]) -> int:
    """List the models, efforts and modes of each installed agent, with its defaults first.

    It starts each agent to ask, and sends it no prompt. The efforts are those of the first model.
    """
    if not (wanted := harnesses or _installed(ConfigFile(Home().config).read())):
        raise Refusal("harness.none", "No agent is installed. `acpmux doctor` says how to get one.")
    with (
        tempfile.TemporaryDirectory() as empty,
        ThreadPoolExecutor() as pool,
        cleanup.guarded_scratch() as home,
    ):

        def ask(harness: str) -> "Offerings | Refusal":
            with Client(home.home.path, start=False) as client:
                try:
                    return client.set_model(client.new(harness=harness, cwd=empty, policy="ask").session_id)
                except Refusal as refusal:
                    return refusal

        answers = dict(zip(wanted, pool.map(ask, wanted), strict=True))
    failed = {name: each.message for name, each in answers.items() if isinstance(each, Refusal)}
    offered = {name: each for name, each in answers.items() if not isinstance(each, Refusal)}
    if output.as_json():
        output.print_json({"harnesses": offered, "failed": failed})
    else:
        for name, each in offered.items():
            output.stdout.lines([[(one_line(name), "bold")], *offerings.lines(each, "  ")])
        for name, message in failed.items():
            output.note((f"{name}: ", "red"), one_line(message))
    return int(bool(failed))
