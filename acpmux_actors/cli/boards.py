"""Reading the trees' tasks into a swarm."""

from acpmux_actors.client import Client, Refusal
from acpmux_actors.view.swarm import SwarmState
from acpmux_actors.view.text import now_ms


def read_boards(client: Client, swarm: SwarmState) -> SwarmState:
    """Gives the swarm the tasks that are due to be read."""
    for root in swarm.due_boards(now_ms()):
        try:
            swarm.take_board(client.tasks(root), now_ms())
        except Refusal as refusal:
            if refusal.reason != "session.not_found":
                raise
    return swarm
