"""A scenario as text that depends on behaviour alone: not on the seed, on ids, or on what raced."""

import itertools
import json
import re
from unittest import mock

from acpmux_actors.harness import Swarm, transcript

# The other kinds repeat what the agents' own lines say.
_KINDS = {
    "slot_taken", "slot_released", "turn_result", "paused", "resumed", "stalled", "start_failed",
    "agent_exited", "context_lost", "steer_withdrawn", "queue_removed", "permission_decision",
}  # fmt: skip
_ID = re.compile(r"\b([a-z]+)-[0-9a-f]{8,}\b")
_PROMPT_ID = re.compile(r" promptId='prompt-\d+'")


class RecordedSwarm(Swarm):
    """Its journal also has the daemon's events, and what the person was told."""

    def __init__(self, seed):
        super().__init__(seed)
        self.world.hooks.commits.append(self._committed)

    def wait(self, session, **options):
        waited = super().wait(session, **options)
        self.advance(0)
        self.world.note("request", f"the wait ends: {waited.state}{_fields(waited, 'reason', 'failed')}")
        return waited

    def _committed(self, batch):
        for output in batch.outputs:
            if (entry := getattr(output, "entry", None)) and entry.kind in _KINDS:
                fields = _fields(json.loads(entry.msg), "outcome", "error", "by", "optionId", "text")
                text = f"[{entry.kind}]{fields}"
                self.world.record(
                    {"at": entry.at, "name": output.session.name, "event": "request", "text": text}
                )


def record(scenario, seed):
    with RecordedSwarm(seed) as swarm:
        scenario(swarm)
        swarm.check()
        with mock.patch.object(transcript, "TEXT_CHARS", 10_000):
            text = transcript.transcript(_in_steady_order(swarm.journal))
        notified = "".join(f"notifyCommand: {each['event']} {each['name']}\n" for each in swarm.notified)
        for summary in swarm.sessions():
            text = text.replace(summary["sessionId"], summary["name"])
    text = _without_ids(text).replace("\\n", "\n" + " " * 14 + "| ")
    return re.sub(r" +\n", "\n", f"{scenario.__doc__}\n\n{text}\n\n{notified}").rstrip() + "\n"


def _without_ids(text):
    return _ID.sub(r"\1-ID", _PROMPT_ID.sub("", text))


def _fields(message, *names):
    return "".join(f" {name}={message[name]}" for name in names if message.get(name))


def _in_steady_order(journal):
    """The seed decides which session goes first at one instant, so they are sorted by name."""
    runs = itertools.groupby(journal, lambda entry: (entry["at"], entry["name"] is None))
    ordered = [entry for _, run in runs for entry in sorted(run, key=lambda entry: entry["name"] or "")]
    return [entry | {"name": entry["name"] and _without_ids(entry["name"])} for entry in ordered]
