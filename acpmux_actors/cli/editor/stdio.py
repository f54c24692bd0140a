"""JSON-RPC with the editor."""

import asyncio
import itertools
import logging
import os
import sys
from collections.abc import Awaitable, Callable

from msgspec import Raw

from acpmux_actors.client.local import READ_BYTES
from acpmux_actors.core.errors import Refusal
from acpmux_actors.core.vocabulary import Json
from acpmux_actors.protocol import acp, jsonrpc
from acpmux_actors.protocol.lines import LineBuffer

Handler = Callable[[str, Raw], Awaitable[object]]


class EditorConnection:
    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._lines = LineBuffer()
        self._unwritten: list[bytes] = []
        self._numbers = itertools.count(1)
        self._asked: dict[str, asyncio.Future[Json]] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._has_left = asyncio.Event()
        self.has_forms = False  # it offers ACP's elicitation

    async def serve(self, handle: Handler, on_end: Callable[[], Awaitable[None]]) -> None:
        """ClientRequests start in the order sent. Those read before the end of input are still answered."""
        self._loop.add_reader(sys.stdin, self._read, handle)
        await self._has_left.wait()
        self._loop.remove_reader(sys.stdin)
        await on_end()
        for number in list(self._asked):
            self._answer(number, {})
        await asyncio.gather(*self._tasks)
        self._flush()

    def update(self, session_id: str, update: Json) -> None:
        self._send(jsonrpc.notification("session/update", {"sessionId": session_id, "update": update}))

    async def ask(self, session_id: str, tool_call: Json, options: list[Json]) -> Json:
        """A permission request's outcome."""
        params = {"sessionId": session_id, "toolCall": tool_call, "options": options}
        outcome = (await self.request("session/request_permission", params)).get("outcome")
        return outcome if isinstance(outcome, dict) else {}

    async def request(self, method: str, params: Json) -> Json:
        """The result, which is empty after an error. Cancelling this withdraws it."""
        number = next(self._numbers)
        answer = self._asked[str(number)] = asyncio.Future[Json]()
        self._send(jsonrpc.request(number, method, params))
        try:
            return {} if self._has_left.is_set() else await answer
        finally:
            if self._asked.pop(str(number), None):
                self._send(jsonrpc.notification("$/cancel_request", {"requestId": number}))

    def _read(self, handle: Handler) -> None:
        data = os.read(sys.stdin.fileno(), READ_BYTES)
        lines, too_long = self._lines.feed(data or b"\n")
        if too_long:
            advice = "The message is over the limit for one line. Send a file's path instead."
            self._send(jsonrpc.response(b"", Refusal("frame.too_large", advice)))
        for line in jsonrpc.mend(lines).split(b"\n"):
            if line.strip():
                task = self._loop.create_task(self._take(line, handle))
                self._tasks.add(task)
                task.add_done_callback(self._tasks.discard)
        if not data:
            self._has_left.set()

    async def _take(self, line: bytes, handle: Handler) -> None:
        try:
            message = jsonrpc.read_request(line)
            if not (message.method or message.result or message.error):
                raise Refusal("request.invalid", "The message has no method. Send a JSON-RPC request.")
        except Refusal as refusal:
            return self._send(jsonrpc.response(jsonrpc.id_of(line), refusal))
        if message.method:
            result = await _outcome(message.method, message.params, handle)
            if message.id:
                self._send(jsonrpc.response(message.id, result))
        else:
            self._answer(bytes(message.id).decode(), acp.loose(message.result))
        return None

    def _answer(self, number: str, result: Json) -> None:
        if (answer := self._asked.pop(number, None)) and not answer.cancelled():
            answer.set_result(result)

    def _send(self, line: bytes) -> None:
        if not self._unwritten:
            self._loop.call_soon(self._flush)
        self._unwritten.append(line)

    def _flush(self) -> None:
        """It blocks: an editor that reads slowly then slows our reading, and the daemon keeps the rest."""
        data, self._unwritten = memoryview(b"".join(self._unwritten)), []
        try:
            while data:
                data = data[os.write(sys.stdout.fileno(), data) :]
        except ConnectionError:
            self._has_left.set()


async def _outcome(method: str, params: Raw, handle: Handler) -> object:
    try:
        return await handle(method, params)
    except Refusal as refusal:
        return refusal
    except Exception as error:
        logging.exception("%s failed", method)
        return Refusal("internal", f"acpmux acp failed on this ({error!r}). Its stderr has the details.")
