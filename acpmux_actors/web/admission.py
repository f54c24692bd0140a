"""Who may use the page.

The secret is only ever in memory: here, in the person's terminal and in their browser. An address ends up in
files and command lines, so it carries a ticket instead, which is traded for the secret once.
"""

import os
import secrets
import threading
import time
from collections.abc import Callable

from acpmux_actors.client import Client, Refusal
from acpmux_actors.system.peers import is_host, lineage_of

TICKET_SECONDS = 600
_SIGNS = "abcdefghjkmnpqrstuvwxyz23456789"  # none that look alike, since it may be typed on a phone


def refuse_agents(client: Client | None = None) -> None:
    """An agent of any home, since one that drops its variables no longer names its own."""
    if any(map(is_host, lineage_of(os.getpid()))) or (client and client.is_agent):
        advice = "The web page acts as the person, so an agent cannot start it. Ask them to run `acpmux web`."
        raise Refusal("permission.person_required", advice)


class Admission:
    def __init__(self, clock: Callable[[], float] = time.time) -> None:
        self.secret = "-".join("".join(secrets.choice(_SIGNS) for _ in range(4)) for _ in range(4))
        self.has_admitted = threading.Event()
        self._clock = clock  # the wall's, so that a ticket also runs out while the machine sleeps
        self._tickets: dict[str, float] = {}  # and when each runs out

    def new_ticket(self, seconds: float = TICKET_SECONDS) -> str:
        self._tickets[ticket := secrets.token_urlsafe(16)] = self._clock() + seconds
        return ticket

    def redeem(self, ticket: str) -> str | None:
        return self.secret if self._tickets.pop(ticket, 0) > self._clock() else None

    def admits(self, secret: bytes) -> bool:
        if is_right := secrets.compare_digest(secret, self.secret.encode()):
            self.has_admitted.set()
        return is_right
