"""Giving one of the demo's trees an order, and following it."""

from collections.abc import Iterator

from acpmux_actors.client import Client, Refusal
from acpmux_actors.client.results import Event
from acpmux_actors.client.subscriptions import EVENT

PATIENCE_S = 120
GLANCE_S = 0.1


def order(client: Client, root: str, text: str) -> Iterator[list[Event]]:
    """Sends it, and gives the attached events at each glance until the tree is done."""
    client.send(root, text)
    waiting = client.start_wait(root, tree=True, timeout=PATIENCE_S)
    while not waiting.done:
        yield [each[1] for each in client.notifications(GLANCE_S, waiting) if each[0] == EVENT]
    if (ending := client.result(waiting)).state != "done":
        cause = ending.reason or ending.state
        raise Refusal("demo.failed", f"The demo's swarm did not finish: {cause}. Try `acpmux doctor`.")
