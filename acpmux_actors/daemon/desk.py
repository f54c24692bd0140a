"""Where clients' lines become calls, and actors' answers become responses."""

import logging
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from acpmux_actors.actors import messages as m
from acpmux_actors.actors.batch import PromptEnded
from acpmux_actors.core.errors import Refusal
from acpmux_actors.core.limits import LINE_BYTES, MIB
from acpmux_actors.daemon import methods
from acpmux_actors.daemon.calls import LATER, NOBODY, Call, Query
from acpmux_actors.daemon.connection import Connection
from acpmux_actors.daemon.inputs import Input, Tell
from acpmux_actors.protocol import acp, jsonrpc

if TYPE_CHECKING:
    from acpmux_actors.daemon.engine import Engine

log = logging.getLogger("acpmux")


class ClientInput(Input):
    can_wait = False

    def __init__(self, desk: "Desk", call: Call, act: Callable[[Call], Query | None]) -> None:
        self._desk, self._call, self._act = desk, call, act

    def apply(self) -> None:
        call, batch = self._call, self._call.runtime.batch
        batch.durable = True
        try:
            if query := self._act(call):
                batch.afterwards.append(lambda: self._desk.conclude(call, query))
        except Refusal as refusal:
            call.runtime.answer(call.asker, refusal)
        if call.prompt:
            self._desk.await_prompt(call, call.prompt)

    def instead(self, refusal: Refusal, session_id: str | None) -> list[Input]:
        self._desk.close(self._call, refusal)
        return []


class Desk:
    def __init__(self, engine: "Engine") -> None:
        self._engine = engine
        self._calls: dict[str, Call] = {}
        self._prompts: dict[tuple[str, str], dict[str, Call]] = {}

    def receive(self, connection: Connection, data: bytes) -> None:
        lines, too_long = connection.lines.feed(data)
        if too_long:
            advice = f"A line is over the limit of {LINE_BYTES // MIB} MiB. Send a file's path instead."
            self._refuse_line(connection, Refusal("frame.too_large", advice))
        for line in jsonrpc.mend(lines).split(b"\n"):
            if not line or line.isspace():
                continue
            try:
                message = jsonrpc.read_request(line)
            except Refusal as refusal:
                self._refuse_line(connection, refusal, jsonrpc.id_of(line))
                continue
            if message.method:
                call = Call(self._engine, connection, message)
                self._calls[call.asker.ticket] = call
                connection.tickets.add(call.asker.ticket)
                self._engine.submit(ClientInput(self, call, methods.dispatch))
            elif message.result or message.error:
                self._permission_answered(connection, message)
            else:
                advice = (
                    "The message has no method. Send a JSON-RPC request; `acpmux daemon schema` lists them."
                )
                self._refuse_line(connection, Refusal("request.invalid", advice), bytes(message.id))

    def _refuse_line(self, connection: Connection, refusal: Refusal, request_id: bytes = b"") -> None:
        connection.send(jsonrpc.response(request_id, refusal))
        self._engine.ports.wake()

    def _permission_answered(self, connection: Connection, response: jsonrpc.Message) -> None:
        """A client that cannot show the request answers with an error, which leaves it open for another."""
        request_id = bytes(response.id).decode().strip('"')
        outcome = acp.dig(acp.loose(response.result), "outcome")
        if request_id in connection.asked and isinstance(outcome, dict):
            connection.asked.remove(request_id)
            session_id, _, permission_id = request_id.partition(" ")
            option_id = str(outcome.get("optionId")) if outcome.get("outcome") == "selected" else None
            decide = m.Decide(permission_id, option_id, NOBODY)
            self._engine.submit(Tell(self._engine.runtime, session_id, decide))

    def await_prompt(self, call: Call, prompt: tuple[str, str]) -> None:
        if call.asker.ticket in self._calls:
            self._prompts.setdefault(prompt, {})[call.asker.ticket] = call

    def oldest_plain_prompt(self, connection: Connection, session_id: str) -> str | None:
        prompts = (
            call.prompt for call in self._calls.values() if call.connection is connection and call.is_plain
        )
        return next((prompt[1] for prompt in prompts if prompt and prompt[0] == session_id), None)

    def has_sent(self, connection: Connection, session_id: str, prompt_id: str) -> bool:
        if prompt_id in connection.steers:
            connection.steers.remove(prompt_id)
            return True
        return any(
            call.connection is connection for call in self._prompts.get((session_id, prompt_id), {}).values()
        )

    def answered(self, ticket: str, answer: object) -> None:
        if call := self._calls.get(ticket):
            self.conclude(
                call, lambda: call.on_refusal(answer) if isinstance(answer, Refusal) else call.then(answer)
            )

    def prompt_ended(self, ended: PromptEnded) -> None:
        result = ended.result
        ids = {"promptId": ended.prompt_id, "turnId": result.turn_id}
        for call in list(self._prompts.get((ended.session_id, ended.prompt_id), {}).values()):
            if result.error is None:
                self.close(call, {"stopReason": result.stop_reason, "_meta": {"acpmux": ids}})
            else:
                self.close(call, Refusal(result.reason, result.error, **ids))

    def conclude(self, call: Call, query: Query) -> None:
        if call.asker.ticket not in self._calls or not call.connection.is_open:
            return
        try:
            result = query()
        except Refusal as refusal:
            result = refusal
        except Exception as error:
            log.exception("%s failed", call.method)
            result = Refusal.of_bug(error)
        if result is not LATER:
            self.close(call, result)

    def close(self, call: Call, result: object) -> None:
        if self._drop(call):
            call.respond(result)

    def _drop(self, call: Call) -> bool:
        ticket = call.asker.ticket
        call.connection.tickets.discard(ticket)
        if call.prompt and (waiting := self._prompts.get(call.prompt)):
            waiting.pop(ticket, None)
            if not waiting:
                del self._prompts[call.prompt]
        return self._calls.pop(ticket, None) is not None

    def hang_up(self, connection: Connection) -> None:
        """Runs as an input, after the requests that came before the hang-up: mail outlives its connection."""
        for call in [self._calls[ticket] for ticket in sorted(connection.tickets)]:
            if call.on_hangup:
                call.runtime.tell(*call.on_hangup)
            call.runtime.batch.afterwards.append(partial(self._drop, call))

    def standing_inputs(self) -> list[Input]:
        return [ClientInput(self, call, _tell_again) for call in self._calls.values() if call.standing]


def _tell_again(call: Call) -> None:
    assert call.standing
    call.runtime.tell(*call.standing)
