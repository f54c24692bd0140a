"""Running the tasks, merging their result and cleaning up, as a person would."""

from collections.abc import Callable

from acpmux_actors.client import Client
from acpmux_actors.client.results import Event
from acpmux_actors.harness.demo.landing.evidence import Evidence, gather
from acpmux_actors.harness.demo.landing.project import CHECK, DemoProject
from acpmux_actors.harness.demo.landing.scripts import HARNESS, ROOT
from acpmux_actors.harness.demo.ordering import order

CAPACITY = 4


def land(client: Client, watch: Callable[[list[Event]], object] = lambda events: None) -> Evidence:
    """In a home with the demo's CONFIG. `watch` gets the root's new events, often."""
    project = DemoProject(client.home.file(ROOT))
    client.new(
        ROOT,
        cwd=project.path,
        harness=HARNESS,
        capacity=CAPACITY,
        coordinator=True,
        check=CHECK,
        env=project.env,
    )
    client.attach(ROOT, after_seq=0)
    for events in order(client, ROOT, "Build the shop."):
        watch(events)
    board = client.tasks(ROOT)
    client.merge(ROOT)
    client.clean(ROOT)
    return gather(project, board, client.events(ROOT))
