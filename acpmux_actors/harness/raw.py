"""A connection that says and hears JSON-RPC as it is, as an editor or a faulty client would."""

import itertools
import json
from typing import Any

from acpmux_actors.client import Record
from acpmux_actors.core.vocabulary import Json
from acpmux_actors.harness.paced_client import Pacing


class RawConnection:
    def __init__(self, pacing: Pacing, agent: str | None) -> None:
        endpoint = pacing.endpoint(agent)
        self.caller = endpoint.caller  # an agent's token, which is presented only if the test does so
        self._transport = endpoint.connect(again=False)
        self.is_closed = False  # by either end
        self._settle = pacing.settle
        self._messages: list[Record] = []
        self._answers: dict[Any, Record] = {}
        self._partial = b""
        self._ids = itertools.count(1)

    def send(self, message: Json | bytes) -> None:
        self._transport.send(message if isinstance(message, bytes) else _line(message))

    def request(self, method: str, /, **params: Any) -> int:
        """Returns its id, without waiting."""
        request_id = next(self._ids)
        self.send({"id": request_id, "method": method, "params": params})
        return request_id

    def notify(self, method: str, /, **params: Any) -> None:
        self.send({"method": method, "params": params})

    def respond(self, request_id: int | str, result: Json) -> None:
        self.send({"id": request_id, "result": result})

    def call(self, method: str, /, **params: Any) -> Record:
        """Returns the whole response, with its `result` or `error`."""
        return self.answer(self.request(method, **params))

    def answer(self, request_id: int | str | None) -> Record:
        """Waits for a response. Raises ConnectionError if the daemon hangs up first."""
        self._transport.pause(False)
        while request_id not in self._answers:
            if self.is_closed:
                raise ConnectionResetError(f"The daemon hung up without answering request {request_id}.")
            self._read(None)
        return self._answers[request_id]

    @property
    def messages(self) -> list[Record]:
        """All that has come so far, in order."""
        self._transport.pause(False)
        self._settle()
        while self._read(0):
            pass
        return self._messages

    def received(self, method: str) -> list[Record]:
        """The parameters of each notification or request of this method so far."""
        return [message.params for message in self.messages if message.get("method") == method]

    def stop_reading(self) -> None:
        """Until the next answer or look at `messages`, what the daemon sends piles up at its end."""
        self._transport.pause(True)

    def close(self) -> None:
        self.is_closed = True
        self._transport.close()

    def _read(self, timeout: float | None) -> bool:
        try:
            data = b"" if self.is_closed else self._transport.receive(timeout)
        except ConnectionError:
            self.close()
            return False
        *lines, self._partial = (self._partial + data).split(b"\n")
        for line in lines:
            self._messages.append(message := json.loads(line, object_pairs_hook=Record))
            if "method" not in message:
                self._answers[message.get("id")] = message
        return bool(data)


def _line(message: Json) -> bytes:
    return json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n"
