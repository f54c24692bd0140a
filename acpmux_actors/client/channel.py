"""JSON-RPC with the daemon, over one connection after another. It does no I/O: a face moves its bytes."""

import itertools
import json
import os
from collections import deque
from collections.abc import Iterator
from typing import Any

from acpmux_actors.client.record import Record
from acpmux_actors.client.request import ClientRequest, Params
from acpmux_actors.client.subscriptions import ClientSubscriptions
from acpmux_actors.core.errors import IF_UPGRADED, Refusal

MUTE_CONNECTIONS = 5  # in a row that close without a word, before the client gives up
_decode = json.JSONDecoder(object_hook=Record).decode


class Channel:
    def __init__(self) -> None:
        self.subscriptions = ClientSubscriptions(self.request)
        self.prompt_ids: Iterator[str] = (os.urandom(8).hex() for _ in itertools.count())
        self.is_agent: bool | None = None  # once the daemon has said
        self._numbers = itertools.count(1)
        self._open: dict[int, ClientRequest[Any]] = {}
        self._unsent: deque[tuple[ClientRequest[Any], bytes]] = deque()
        self._partial = bytearray()
        self._mute = 0
        self._harmless: set[int] = set()  # requests that the last daemon is known not to have begun

    def request(self, method: str, params: Params, repeatable: bool = False) -> ClientRequest[Any]:
        request: ClientRequest[Any] = ClientRequest(next(self._numbers), method, params, repeatable)
        self._unsent.append((request, request.line()))
        self._open[request.number] = request
        return request

    def forget(self, request: ClientRequest[Any]) -> None:
        self._open.pop(request.number, None)

    # What a face asks, and tells

    @property
    def needs_daemon(self) -> bool:
        return bool(self._open) or self.subscriptions.are_open

    @property
    def awaits_greeting(self) -> bool:
        return self._mute > 0

    def connecting(self) -> bool:
        """Returns whether the last connection was lost in the middle of something."""
        if self._mute >= MUTE_CONNECTIONS:
            self._mute = 0
            raise Refusal("daemon.lost", "The daemon keeps closing the connection. See its daemon.log.")
        return self.subscriptions.are_open or any(request.is_sent for request in self._open.values())

    def connected(self, caller: dict[str, Any]) -> None:
        """Nothing awaits the answer to `initialize`, so a daemon too old for it can still be stopped."""
        self._mute, self._harmless = self._mute + 1, set()
        hello: ClientRequest[Any] = ClientRequest(
            0, "initialize", {"protocolVersion": 1, "_meta": {"acpmux": caller}}, False
        )
        self._unsent = deque((request, request.line()) for request in [hello, *self._open.values()])
        self.subscriptions.renew()

    def outgoing(self) -> Iterator[bytes]:
        """A line whose sending fails reached no daemon whole, so it is safe to send to the next."""
        while self._unsent:
            request, line = self._unsent.popleft()
            yield line
            request.is_sent = True

    def received(self, data: bytes) -> None:
        self._partial += data
        if b"\n" in data:
            self._mute = 0
            *lines, self._partial = self._partial.split(b"\n")
            for line in lines:
                self._take(_decode(line.decode(errors="replace")))

    def lost(self) -> None:
        self._partial = bytearray()
        for request in list(self._open.values()):
            if request.is_sent and not request.repeatable and request.number not in self._harmless:
                message = f"The daemon went away during {request.method}. Check its effect, then try again."
                self._settle(request, Refusal("daemon.lost", message))

    def fail(self, refusal: Refusal) -> None:
        for request in list(self._open.values()):
            self._settle(request, refusal)

    def _take(self, message: Record) -> None:
        if "method" in message:
            # The daemon's only request asks a permission, which `pending` offers just as well.
            if message["method"] == "_acpmux/closing":
                self._closing(message["params"]["begun"])
            elif "id" not in message:
                self.subscriptions.take(message["method"], message.get("params") or Record())
            return
        # An answer with no id is to a line that the daemon could not read.
        number = max(self._open, default=0) if message.get("id") is None else message["id"]
        if request := self._open.get(number):
            error = message.get("error")
            outcome = _refusal(error) if error else message.get("result") or Record()
            if isinstance(outcome, Refusal) and outcome.reason == "daemon.stopping":
                self._harmless.add(number)  # so it goes to the next daemon, if one follows
            else:
                self._settle(request, outcome)

    def _closing(self, begun: list[int]) -> None:
        self._harmless |= self._open.keys() - set(begun)

    def _settle(self, request: ClientRequest[Any], outcome: Record | Refusal) -> None:
        request.outcome = outcome
        self.forget(request)
        if request.then:
            request.then(outcome)


def _refusal(error: Record) -> Refusal:
    data = dict(error.get("data") or {})
    reason, message = data.pop("reason", "internal"), error["message"]
    if reason == "method.unknown" or (reason == "params.invalid" and "unknown field" in message):
        message += f" {IF_UPGRADED}"
    refusal = Refusal(reason, message)
    refusal.data = data
    return refusal
