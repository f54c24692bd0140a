"""The ordinary client, made repeatable: its ids are counted, and the swarm settles before it speaks."""

import itertools
import json
from typing import Any

from acpmux_actors.client import Client, DaemonEndpoint, Transport
from acpmux_actors.client.results import Summary
from acpmux_actors.client.verbs import Content
from acpmux_actors.harness.backend import Backend
from acpmux_actors.harness.virtual.endpoint import VirtualSocket

_READS = ("initialize", "status", "sessions", "info", "last", "events", "pending", "offers", "forum/rules")
_UNSHOWN = ("env", "umask", "attach", "mcpServers")


class Pacing:
    """What all the clients of one swarm share."""

    def __init__(self, backend: Backend) -> None:
        self.backend = backend
        self.is_racing = False
        self.numbers = itertools.count(1)

    def settle(self) -> None:
        if not self.is_racing:
            self.backend.settle()

    def endpoint(self, agent: str | None) -> "_PacedEndpoint":
        return _PacedEndpoint(self, self.backend.endpoint(agent), agent or "the person")


class PacedClient(Client):
    def __init__(self, pacing: Pacing, agent: str | None = None) -> None:
        super().__init__(pacing.backend.home_path, endpoint=pacing.endpoint(agent))
        self._pacing = pacing
        self._is_person = agent is None
        self._channel.prompt_ids = (f"prompt-{number}" for number in pacing.numbers)

    def new(self, name: str | None = None, text: Content | None = None, **options: Any) -> Summary:
        if self._is_person and not options.get("parent"):
            options.setdefault("cwd", self._pacing.backend.cwd)
        return super().new(name, text, **options)


class _PacedEndpoint:
    def __init__(self, pacing: Pacing, endpoint: DaemonEndpoint, speaker: str) -> None:
        self.caller, self.environ, self.now = endpoint.caller, endpoint.environ, endpoint.now
        self.umask, self.give_up = endpoint.umask, endpoint.give_up
        self._pacing, self._endpoint, self._speaker = pacing, endpoint, speaker

    def connect(self, *, again: bool) -> "_PacedTransport":
        return _PacedTransport(self._pacing, self._endpoint.connect(again=again), self._speaker)


class _PacedTransport:
    def __init__(self, pacing: Pacing, transport: Transport, speaker: str) -> None:
        self._transport, self.receive, self.close = transport, transport.receive, transport.close
        self._pacing, self._speaker = pacing, speaker

    def pause(self, is_paused: bool) -> None:
        if isinstance(self._transport, VirtualSocket):  # a real one fills up by itself
            self._transport.replies.pause(is_paused)

    def send(self, data: bytes) -> None:
        self._pacing.settle()
        self._transport.send(data)
        if words := _describe(data):
            self._pacing.backend.note("request", f"{self._speaker}: {words}")


def _describe(line: bytes) -> str:
    """A request in brief, or nothing if it only reads. The environment may hold secrets, and is left out."""
    try:
        request = json.loads(line)
        method, params = request["method"].removeprefix("_acpmux/"), dict(request["params"])
        params |= params.pop("_meta", {}).get("acpmux", {})
        if "prompt" in params:
            params["prompt"] = " ".join(block.get("text", "") for block in params["prompt"])
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return f"{len(line):,} raw bytes"
    shown = (f"{key}={value!r}" for key, value in params.items() if key not in _UNSHOWN)
    return "" if method in _READS else " ".join([method, *shown])
