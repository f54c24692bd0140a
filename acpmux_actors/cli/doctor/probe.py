"""A session that lasts only to show that its agent starts."""

from contextlib import suppress
from typing import Any

from acpmux_actors.client import Client, Record, Refusal

TOOLS_SECONDS = 15  # some agents start their MCP servers only after they have opened the session


def probe(client: Client, name: str, **options: Any) -> Record:
    """The session's `info`, once its tools have connected or the time for that is up."""
    try:
        session = client.new(name, **options)
    except Refusal as refusal:
        refusal.message = refusal.message.removeprefix(f"{name} could not be started: ")
        raise
    try:
        if not client.watch(session.session_id)[0].tools_connected:
            for _, summary in client.notifications(TOOLS_SECONDS):
                # The client may still hold news of an earlier probe.
                if summary.get("sessionId") == session.session_id and summary.get("toolsConnected"):
                    break
        return client.summary(session.session_id)
    finally:
        with suppress(Refusal):
            client.remove(session.session_id)
