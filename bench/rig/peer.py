"""A pipelining JSON-RPC client. It is the same for every subject, and shares no code with any of them."""

import json
import os
import select
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from time import monotonic
from typing import Any

from bench.rig.checks import Failed

PATIENCE_SECONDS = 60
RECEIPT = "_acpmux/prompt_accepted"
EVENT = "_acpmux/event"


def prompt_params(session: str, text: str, **options: object) -> dict[str, Any]:
    params = {"sessionId": session, "prompt": [{"type": "text", "text": text}]}
    return params | {"_meta": {"acpmux": options}} if options else params


class Peer:
    def __init__(self, source: int, sink: int) -> None:
        self._source, self._sink = source, sink
        os.set_blocking(sink, False)
        self._unsent, self._partial = bytearray(), bytearray()
        self._last_id = 0
        self._replies: dict[int, Any] = {}
        self._chunks: dict[str, list[str]] = defaultdict(list)
        self.heard: dict[str, list[Any]] = defaultdict(list)  # all but `session/update`, by method

    def fileno(self) -> int:
        return self._source

    def request(self, method: str, **params: object) -> int:
        self._last_id += 1
        message = {"jsonrpc": "2.0", "id": self._last_id, "method": method, "params": params}
        self._unsent += json.dumps(message).encode() + b"\n"
        self._write()
        return self._last_id

    def reply(self, request: int) -> Any:
        self.until(lambda: request in self._replies)
        return self._replies.pop(request)

    def result(self, request: int) -> Any:
        reply = self.reply(request)
        if "error" in reply:
            raise Failed(f"refused: {reply['error']}")
        return reply["result"]

    def call(self, method: str, **params: object) -> Any:
        return self.result(self.request(method, **params))

    def prompt(self, session: str, text: str, **options: object) -> int:
        return self.request("session/prompt", **prompt_params(session, text, **options))

    def turn(self, session: str, text: str) -> str:
        self.result(self.prompt(session, text))
        return self.take_text(session)

    def post(self, session: str, text: str, **options: object) -> Any:
        """Sends mail, and returns its receipt without waiting for the turn."""
        receipts = self.heard[RECEIPT]
        receipts.clear()
        request = self.prompt(session, text, **options)
        self.until(lambda: receipts or request in self._replies)
        return receipts.pop() if receipts else self.result(request)

    def take_text(self, session: str) -> str:
        return "".join(self._chunks.pop(session, ()))

    def await_text(self, session: str, ending: str = "\n") -> str:
        chunks = self._chunks[session]
        self.until(lambda: chunks and chunks[-1].endswith(ending))
        return self.take_text(session)

    def until(self, condition: Callable[[], object]) -> None:
        deadline = monotonic() + PATIENCE_SECONDS
        while not condition():
            if monotonic() > deadline:
                raise Failed(f"no answer in {PATIENCE_SECONDS} s")
            readable, writable, _ = select.select([self._source], [self._sink] if self._unsent else [], [], 1)
            if writable:
                self._write()
            if readable:
                self.read()

    def read(self) -> None:
        if not (data := os.read(self._source, 1 << 18)):
            raise Failed("the connection closed")
        whole, newline, rest = data.rpartition(b"\n")
        if not newline:
            self._partial += data
            return
        lines, self._partial = (bytes(self._partial) + whole).split(b"\n"), bytearray(rest)
        # One parse for the whole read, or the client would be the limit of the streaming figures.
        for message in json.loads(b"[" + b",".join([line for line in lines if line]) + b"]"):
            method = message.get("method")
            if method == "session/update":
                params = message["params"]
                if params["update"].get("sessionUpdate") == "agent_message_chunk":
                    self._chunks[params["sessionId"]].append(params["update"]["content"].get("text", ""))
            elif method is None:
                self._replies[message["id"]] = message
            else:
                self.heard[method].append(message["params"])

    def _write(self) -> None:
        with suppress(BlockingIOError):
            del self._unsent[: os.write(self._sink, self._unsent)]
