"""A pipelining ACP client. It is the same for every subject."""

import os
from collections import defaultdict
from typing import Any

from tests.rig.peer import Peer, prompt_params

RECEIPT = "_acpmux/prompt_accepted"
EVENT = "_acpmux/event"


class Prompter(Peer):
    def __init__(self, source: Any, sink: Any) -> None:
        super().__init__(source, sink)
        os.set_blocking(sink.fileno(), False)
        self._chunks: dict[str, list[str]] = defaultdict(list)
        self.heard: dict[str, list[Any]] = defaultdict(list)  # all but `session/update`, by method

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
        self.until(lambda: receipts or not self.is_open(request))
        return receipts.pop() if receipts else self.result(request)

    def take_text(self, session: str) -> str:
        return "".join(self._chunks.pop(session, ()))

    def await_text(self, session: str, ending: str = "\n") -> str:
        chunks = self._chunks[session]
        self.until(lambda: chunks and chunks[-1].endswith(ending))
        return self.take_text(session)

    def receive(self, frames: list[Any]) -> None:
        for frame in frames:
            method = frame.get("method")
            if method == "session/update":
                params = frame["params"]
                if params["update"].get("sessionUpdate") == "agent_message_chunk":
                    self._chunks[params["sessionId"]].append(params["update"]["content"].get("text", ""))
            elif method is None:
                super().receive([frame])
            else:
                self.heard[method].append(frame["params"])
