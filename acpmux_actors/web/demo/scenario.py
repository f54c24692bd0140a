"""Starting the trees. Answering and merging are left to the person."""

import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from acpmux_actors.client import Client, Refusal
from acpmux_actors.harness.agent.scripts import SCRIPT
from acpmux_actors.harness.demo import scenario as swarm
from acpmux_actors.harness.demo.landing import scenario as landing
from acpmux_actors.harness.demo.landing import scripts as builders
from acpmux_actors.harness.demo.landing.project import CHECK, DemoProject
from acpmux_actors.harness.demo.ordering import order
from acpmux_actors.web.demo import scripts

_DEMO: dict[str, Any] = swarm.CONFIG
_ASKER = {"preset": "scripted", "env": {SCRIPT: scripts.__file__}}
CONFIG = _DEMO | {"harnesses": _DEMO["harnesses"] | {scripts.HARNESS: _ASKER}}


def play(client: Client, glance: Callable[[], object]) -> None:
    """In a home with CONFIG. `glance` is called often."""
    start_asking(client)
    if shutil.which("git"):
        with suppress(Refusal):  # the person may cancel any tree
            build(client, glance)
    with suppress(Refusal):
        swarm.play(client, lambda tally: glance())


def start_asking(client: Client) -> None:
    os.mkdir(folder := client.home.file(scripts.ROOT))
    client.new(scripts.ROOT, scripts.GOAL, cwd=folder, harness=scripts.HARNESS, capacity=4, max_cost=5)


def build(client: Client, glance: Callable[[], object]) -> None:
    project = DemoProject(client.home.file(builders.ROOT))
    options: dict[str, Any] = {
        "harness": builders.HARNESS,
        "capacity": landing.CAPACITY,
        "check": CHECK,
        "env": project.env,
    }
    client.new(builders.ROOT, cwd=project.path, coordinator=True, **options)
    for _ in order(client, builders.ROOT, "Build the shop."):
        glance()
