"""Nothing goes wrong that the simulator did not cause."""

from acpmux_actors.core.vocabulary import Json
from acpmux_actors.harness.simulation.facts import Facts, SessionFacts
from acpmux_actors.protocol.events import Entry


def nothing_raises(facts: Facts, entry: Json) -> str:
    return f"{entry['name'] or 'The daemon'} raised: {entry['text'].strip().splitlines()[-1]}"


def the_log_keeps_what_it_has_said(facts: Facts, fact: tuple[SessionFacts, Entry]) -> str | None:
    """A power cut may take the agent's last output, and no other event."""
    session, entry = fact
    if entry.seq <= session.last_seq:
        return f"The log of {session.name} had reached event {session.last_seq}, and is back at {entry.seq}."
    return None


def clients_hear_only_what_is_logged(facts: Facts, event: Json) -> str | None:
    if (event["sessionId"], event["seq"]) not in facts.events:
        return f"A client has heard of event {event['seq']}, {event['kind']}, which is not committed."
    return None
