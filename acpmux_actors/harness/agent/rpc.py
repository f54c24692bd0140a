"""One end of a JSON-RPC conversation, one message a line."""

import json
from collections.abc import Callable
from typing import Any

from acpmux_actors.harness.agent.futures import Future
from acpmux_actors.harness.agent.machine import Json, Send

INTERNAL_ERROR = -32603

encode = json.JSONEncoder(separators=(",", ":")).encode


class RpcError(Exception):
    def __init__(self, message: str, code: int = INTERNAL_ERROR, data: Any = None) -> None:
        super().__init__(message)
        self.code = code
        self.data = data

    def to_json(self) -> Json:
        return {"code": self.code, "message": str(self)} | ({} if self.data is None else {"data": self.data})


class Rpc:
    def __init__(self, send: Send, on_request: Callable[[Json], object]) -> None:
        self.send = send
        self._on_request = on_request
        self._open: dict[int, Future[Json]] = {}
        self._last_id = 0
        self._partial = bytearray()

    def request(self, method: str, params: Json) -> tuple[int, Future[Json]]:
        self._last_id += 1
        answer = self._open[self._last_id] = Future()
        self._write({"id": self._last_id, "method": method, "params": params})
        return self._last_id, answer

    def notify(self, method: str, params: Json) -> None:
        self._write({"method": method, "params": params})

    def respond(self, request_id: Any, outcome: Json | RpcError) -> None:
        if isinstance(outcome, RpcError):
            self._write({"id": request_id, "error": outcome.to_json()})
        else:
            self._write({"id": request_id, "result": outcome})

    def receive(self, data: bytes) -> None:
        self._partial += data
        if b"\n" in data:
            *lines, self._partial = self._partial.split(b"\n")
            for line in filter(None, lines):
                self._take(json.loads(line.decode()))

    def fail_all(self, error: RpcError) -> None:
        while self._open:
            self._open.pop(next(iter(self._open))).settle(error=error)

    def _take(self, message: Json) -> None:
        if "method" in message:
            self._on_request(message)
        elif answer := self._open.pop(message["id"], None):
            error = message.get("error")
            failure = RpcError(error["message"], error["code"], error.get("data")) if error else None
            answer.settle(message.get("result"), failure)

    def _write(self, message: Json) -> None:
        self.send(encode({"jsonrpc": "2.0", **message}).encode() + b"\n")
