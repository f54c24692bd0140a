"""Running the demo's swarm: `with scratch(CONFIG) as client: tally = play(client)`."""

from collections.abc import Callable

from acpmux_actors.client import Client
from acpmux_actors.harness.agent.scripts import SCRIPT
from acpmux_actors.harness.demo import scripts
from acpmux_actors.harness.demo.landing import scripts as landing_scripts
from acpmux_actors.harness.demo.ordering import order
from acpmux_actors.harness.demo.scripts import HIRE, LEAD, START
from acpmux_actors.harness.demo.tally import DemoTally

CAPACITY = 10
CAP_MS = 2_000

CONFIG = {
    "defaultHarness": "scripted",
    "harnesses": {
        "scripted": {"env": {SCRIPT: scripts.__file__}},
        landing_scripts.HARNESS: {"preset": "scripted", "env": {SCRIPT: landing_scripts.__file__}},
    },
    "maxIdleAgents": 50,  # these agents are small, and stopping them would only cost time
}


def play(client: Client, watch: Callable[[DemoTally], object] = lambda tally: None) -> DemoTally:
    """In a home with CONFIG. `watch` gets the tally so far, often; the result is read afresh from the log."""
    so_far = DemoTally()
    client.new(LEAD, cwd=client.home.path, capacity=CAPACITY, coordinator=True)
    client.attach(LEAD, after_seq=0, tree=True)
    _order(client, HIRE, so_far, watch)
    client.set_turn_cap(LEAD, CAP_MS)
    _order(client, START, so_far, watch)
    client.detach(LEAD)
    return read_log(client)


def read_log(client: Client) -> DemoTally:
    tally = DemoTally()
    events = [event for session in client.sessions(LEAD) for event in client.events(session.session_id)]
    for event in sorted(events, key=lambda event: event.at):
        tally.take(event)
    return tally


def _order(client: Client, text: str, tally: DemoTally, watch: Callable[[DemoTally], object]) -> None:
    for events in order(client, LEAD, text):
        for event in events:
            tally.take(event)
        watch(tally)
