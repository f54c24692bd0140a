"""Finding what went wrong in a log, of which nearly all has gone well."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from acpmux_actors.client import as_dict
from acpmux_actors.client.results import Event
from acpmux_actors.view.tool_runs import has_succeeded

_ROUTINE = frozenset({"queued", "user_message", "turn_started", "slot_taken", "slot_released"})


def without_successes(log: Iterable[Event]) -> Iterator[Event]:
    """Leaves out speech, mail and the tool calls that worked, which costs far less than reading them.

    So a call's events come only when it ends, or when it is asked about.
    """
    held, asked = defaultdict[str, list[Event]](list), set[str]()
    for event in log:
        kind, msg = as_dict(event)["kind"], as_dict(event)["msg"]
        if kind == "session_update":
            if msg.get("sessionUpdate") not in ("tool_call", "tool_call_update"):
                continue
            held[key := str(msg.get("toolCallId"))].append(event)
            if key in asked:
                yield from held.pop(key)
            elif msg.get("status") in ("completed", "failed"):
                events = held.pop(key)
                if not has_succeeded(msg):
                    yield from events
        elif kind not in _ROUTINE:
            if kind == "permission_request":
                asked.add(key := str(msg["toolCall"].get("toolCallId")))
                yield from held.pop(key, ())
            elif kind == "turn_result":
                yield from (each for events in held.values() for each in events)
                held.clear()
                asked.clear()
            yield event
