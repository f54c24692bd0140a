"""Where clients' lines become calls, and actors' answers become responses."""

from collections.abc import Callable
from functools import partial
from typing import Any

from msgspec import Raw

from acpmux_actors.actors import messages as m
from acpmux_actors.actors.batch import Answer, AwaitsPrompt, PromptEnded
from acpmux_actors.actors.operations import LATER, METHODS
from acpmux_actors.core.errors import Refusal
from acpmux_actors.core.limits import LINE_BYTES, MIB
from acpmux_actors.core.mail import Asker
from acpmux_actors.daemon.calls import ClientCall, Services
from acpmux_actors.daemon.connection import ClientConnection
from acpmux_actors.daemon.inputs import Input, Tell
from acpmux_actors.protocol import acp, jsonrpc

NOBODY = Asker("")  # for a message whose answer no client waits for
# These answers can be large, and a batch holds all of its own until it is committed.
WEIGHTS = {
    f"_acpmux/{method}": 64
    for method in ("last", "events", "info", "sessions", "pending", "search", "export_log", "import_log")
}


class ClientInput(Input):
    can_wait = False

    def __init__(
        self, act: Callable[[], object], refuse: Callable[[Refusal], object], weight: int = 1
    ) -> None:
        self._act, self._refuse, self.weight = act, refuse, weight

    def apply(self) -> None:
        self._act()

    def instead(self, refusal: Refusal, session_id: str | None) -> list[Input]:
        self._refuse(refusal)
        return []


class Requests:
    def __init__(self, services: Services, submit: Callable[[Input], None]) -> None:
        self._services, self._runtime, self._submit = services, services.runtime, submit
        self._calls: dict[str, ClientCall] = {}
        self._prompts: dict[tuple[str, str], dict[str, ClientCall]] = {}

    def receive(self, connection: ClientConnection, data: bytes) -> None:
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
                call = ClientCall(self._services, connection, message)
                self._calls[call.asker.ticket] = call
                connection.tickets.add(call.asker.ticket)
                weight = WEIGHTS.get(call.method, 1)
                self._submit(ClientInput(partial(self._run, call), partial(self._close, call), weight))
            elif message.result or message.error:
                self._permission_answered(connection, message)
            else:
                advice = (
                    "The message has no method. Send a JSON-RPC request; `acpmux daemon schema` lists them."
                )
                self._refuse_line(connection, Refusal("request.invalid", advice), bytes(message.id))

    def _refuse_line(self, connection: ClientConnection, refusal: Refusal, request_id: bytes = b"") -> None:
        connection.send(jsonrpc.response(request_id, refusal))
        self._services.ports.wake()

    def _permission_answered(self, connection: ClientConnection, response: jsonrpc.RpcMessage) -> None:
        """A client that cannot show the request answers with an error, which leaves it open for another."""
        request_id = bytes(response.id).decode().strip('"')
        outcome = acp.dig(acp.loose(response.result), "outcome")
        if request_id in connection.asked and isinstance(outcome, dict):
            connection.asked.remove(request_id)
            session_id, _, permission_id = request_id.partition(" ")
            option_id = str(outcome.get("optionId")) if outcome.get("outcome") == "selected" else None
            decide = m.Decide(permission_id, option_id, NOBODY)
            self._submit(Tell(self._runtime, session_id, decide))

    def _run(self, call: ClientCall) -> None:
        runtime, connection, params = self._runtime, call.connection, call.params
        runtime.batch.durable = call.has_begun = True
        call.caller, call.env, call.umask = connection.caller, connection.env, connection.umask
        if call.method not in METHODS:
            advice = f"There is no method {call.method[:80]!r}. `acpmux daemon schema` lists them."
            runtime.answer(call.asker, Refusal("method.unknown", advice))
            return
        if call.caller.root_id and call.method != "initialize":  # a local agent's commands pass no host
            params = Raw(runtime.secrets.masker(call.caller.root_id).bytes(bytes(params)))
        METHODS[call.method].run(call, call.method, params)
        if call.prompt:
            runtime.batch.outputs.append(AwaitsPrompt(call.asker.ticket))

    def conclude(self, answer: Answer) -> None:
        """Makes the result of an answer. It runs in the input that gave it, and so sees no later one."""
        if not (call := self._calls.get(answer.ticket)):
            return
        self._runtime.batch.undo.append(call.restorer())  # `then` may go on to wait for something else
        try:
            if isinstance(answer.result, Refusal):
                answer.result = (call.on_refusal and call.on_refusal(answer.result)) or answer.result
            elif call.then:
                answer.result = call.then(answer.result)
        except Refusal as refusal:
            answer.result = refusal

    def respond(self, answer: Answer) -> None:
        if (call := self._calls.get(answer.ticket)) and call.connection.is_open:
            while call.effects:
                call.effects.pop(0)()
            if answer.result is not LATER:
                self._close(call, answer.result)

    def await_prompt(self, awaits: AwaitsPrompt) -> None:
        if (call := self._calls.get(awaits.ticket)) and call.prompt:
            self._prompts.setdefault(call.prompt, {})[awaits.ticket] = call

    def prompt_ended(self, ended: PromptEnded) -> None:
        result = ended.result
        ids = {"promptId": ended.prompt_id, "turnId": result.turn_id}
        for call in list(self._prompts.get((ended.session_id, ended.prompt_id), {}).values()):
            if result.error is None:
                self._close(call, {"stopReason": result.stop_reason, "_meta": {"acpmux": ids}})
            else:
                self._close(call, Refusal(result.reason, result.error, **ids))

    def _close(self, call: ClientCall, result: object) -> None:
        if self._drop(call) and call.id:
            call.connection.send(jsonrpc.response(call.id, result))

    def _drop(self, call: ClientCall) -> bool:
        ticket = call.asker.ticket
        call.connection.tickets.discard(ticket)
        call.then = call.on_reload = call.on_hangup = None  # they may refer to it, and a cycle is freed late
        if call.prompt:
            call.connection.prompts.pop(call.prompt, None)
            waiting = self._prompts.get(call.prompt, {})
            waiting.pop(ticket, None)
            if not waiting:
                self._prompts.pop(call.prompt, None)
        return self._calls.pop(ticket, None) is not None

    def under_way(self) -> set[str]:
        """The tickets of begun calls, but for prompts and waits, which go on at the next daemon."""
        calls = self._calls.items()
        return {ticket for ticket, call in calls if call.has_begun and not (call.prompt or call.on_reload)}

    def begun_by(self, connection: ClientConnection) -> list[Any]:
        calls = (self._calls[ticket] for ticket in sorted(connection.tickets))
        return [Raw(call.id) for call in calls if call.has_begun and call.id]

    def hang_up(self, connection: ClientConnection) -> None:
        """Runs as an input, after the requests that came before the hang-up: mail outlives its connection."""
        for call in [self._calls[ticket] for ticket in sorted(connection.tickets)]:
            if call.on_hangup:
                call.tell(*call.on_hangup)
            self._runtime.batch.afterwards.append(partial(self._drop, call))

    def inputs_after_reload(self) -> list[Input]:
        return [
            ClientInput(partial(call.tell, *call.on_reload), partial(self._close, call))
            for call in self._calls.values()
            if call.on_reload
        ]
