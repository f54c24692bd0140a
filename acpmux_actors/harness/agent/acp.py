"""The agent's side of ACP: bytes come in through `receive`, and all else goes through its machine."""

import json
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from acpmux_actors.harness.agent import commands
from acpmux_actors.harness.agent.futures import Cancelled, Future, RunningCoroutine
from acpmux_actors.harness.agent.machine import AgentMachine, Json
from acpmux_actors.harness.agent.mail import Route
from acpmux_actors.harness.agent.rpc import RpcError
from acpmux_actors.harness.agent.scripts import TRAITS, ScriptTable, Traits
from acpmux_actors.harness.agent.state import AgentState, Conversation
from acpmux_actors.harness.agent.tools import SERVER, ToolError, Tools
from acpmux_actors.harness.agent.turn import AgentBusy, StopTurn, Turn

AUTH_REQUIRED = -32000
METHOD_NOT_FOUND = -32601
INVALID_PARAMS = -32602
CHARS_PER_TOKEN = 4


class ScriptedAgent(AgentState):
    def __init__(self, machine: AgentMachine, read_scripts: Callable[[], ScriptTable]) -> None:
        super().__init__(machine, self._requested)
        self.receive = self.rpc.receive
        self._read_scripts = read_scripts  # they can change while it runs
        self._turn: Turn | None = None
        self._harness_traits: Json = json.loads(machine.env.get(TRAITS, "{}"))

    @property
    def traits(self) -> Traits:
        return Traits.of(self._harness_traits | self._read_scripts().traits_for(self.name))

    def _requested(self, message: Json) -> None:
        if "id" in message:
            task = RunningCoroutine(self._answer(message))
            task.then(task.result)  # a bug here must not pass for silence
        elif message["method"] == "session/cancel":
            self.record("cancel")
            if self._turn and not self.traits.ignores_cancel:
                self._turn.cancel()

    async def _answer(self, request: Json) -> None:
        method, params = request["method"], request.get("params") or {}
        if method == "_session/steering" and self.traits.steering != "none":
            return await self._steer(request["id"], params["prompt"])
        outcome: Json | RpcError
        try:
            if method not in _METHODS:
                raise RpcError(f"Method not found: {method}", METHOD_NOT_FOUND)
            outcome = await _METHODS[method](self, method, params)
        except RpcError as error:
            outcome = error
        return self.rpc.respond(request["id"], outcome)

    async def _initialize(self, _: str, params: Json) -> Json:
        traits = self.traits
        self.record("started")
        if traits.start_seconds:
            await self.delay(traits.start_seconds)
        if traits.start == "exits":
            self.exit(1, "the scripted agent fails at start")
        if traits.start in ("exits", "hangs"):
            await Future()
        offered = {"resume": traits.restores == "resume", "fork": traits.forks}
        return {
            "protocolVersion": 1,
            "agentInfo": {"name": "acpmux-scripted", "version": "1"},
            "agentCapabilities": {
                "loadSession": traits.restores != "none",
                "promptCapabilities": {"image": True, "embeddedContext": True},
                "sessionCapabilities": {name: {} for name in offered if offered[name]},
            },
            "authMethods": [],
            "_meta": {"steering": {"supported": traits.steering != "none"}},
        }

    async def _open(self, method: str, params: Json) -> Json:
        traits, servers = self.traits, params.get("mcpServers", [])
        if traits.start == "needs_login":
            raise RpcError("Authentication required", AUTH_REQUIRED)
        if method == "session/new":
            self.conversation = Conversation(self.machine)
        elif traits.restore_fails:
            raise RpcError("The conversation cannot be read")
        else:
            self.conversation = Conversation.restore(self.machine, params["sessionId"], "fork" in method)
        self.cwd = params["cwd"]
        self.choices = {key: values[0] for key, values in self._offered().items()}
        self.record("opened", method=method, cwd=self.cwd, servers=[server["name"] for server in servers])
        if method == "session/load":
            for role, text in self.conversation.history:
                self.update(f"{role}_message_chunk", content={"type": "text", "text": text})
        for server in servers:
            if server["name"] == SERVER and not (self.tools or traits.ignores_tools):
                connecting = RunningCoroutine(self._connect(server, traits.tools_seconds))
                if not traits.tools_seconds:
                    await connecting
        is_new = method in ("session/new", "session/fork")
        return ({"sessionId": self.conversation.id} if is_new else {}) | self._modes() | self._options()

    async def _connect(self, server: Json, seconds: float) -> None:
        if seconds:
            await self.delay(seconds)
        self.tools = Tools(self.machine, server)
        await self.tools.greet()

    def _offered(self) -> dict[str, tuple[str, ...]]:
        traits = self.traits
        return {key: values for key, values in (("mode", traits.modes), ("model", traits.models)) if values}

    def _modes(self) -> Json:
        modes = [{"id": mode, "name": mode} for mode in self.traits.modes]
        return {"modes": {"currentModeId": self.choices["mode"], "availableModes": modes}} if modes else {}

    def _options(self) -> Json:
        options = [
            {"id": key, "name": key.title(), "category": key, "type": "select"}
            | {
                "currentValue": self.choices[key],
                "options": [{"value": each, "name": each} for each in values],
            }
            for key, values in self._offered().items()
        ]
        return {"configOptions": options}

    async def _choose(self, method: str, params: Json) -> Json:
        is_mode = method == "session/set_mode"
        key, value = ("mode", params["modeId"]) if is_mode else (params["configId"], params["value"])
        if value not in self._offered().get(key, ()):
            raise RpcError(f"Unknown {key}", INVALID_PARAMS)
        self.choices[key] = value
        self.record("chose", key=key, value=value)
        return {} if is_mode else self._options()

    async def _steer(self, request_id: Any, blocks: list[Json]) -> None:
        """The answer goes out before the script can act on the mail."""
        traits, aimed_at = self.traits, self._turn
        if traits.steer_seconds:
            await self.delay(traits.steer_seconds)
        turn = self._turn
        if traits.steering in ("silent", "declines"):
            outcome = "failed" if traits.steering == "declines" else None
        elif turn and turn is aimed_at and not turn.is_cancelled:
            outcome = "injected"
        else:
            outcome = "startedNewTurn" if traits.steering == "starts_turn" and not turn else "promptRequired"
        self.record("steer", outcome=outcome)
        if outcome:
            self.rpc.respond(request_id, {"outcome": outcome})
        if outcome == "injected" and turn:
            turn.arrive(blocks, "steer")
        elif outcome == "startedNewTurn":
            with suppress(RpcError):  # there is no request to answer with it
                await self._run(blocks, "steer")

    async def _prompt(self, _: str, params: Json) -> Json:
        if self._turn:
            raise AgentBusy
        return await self._run(params["prompt"], "prompt")

    # The turn

    async def _run(self, blocks: list[Json], via: Route) -> Json:
        self.conversation.add("turn")
        self._turn = turn = Turn(self, blocks, via, self._read_scripts().seed)
        self.record("turn_started", via=via)
        reason, error = "end_turn", None
        try:
            await turn.start(self._play(turn))
        except StopTurn as stop:
            reason = stop.args[0]
        except Cancelled:
            reason = "cancelled"
        except RpcError as failure:
            error = failure
        except BaseException as bug:
            if isinstance(bug, GeneratorExit | KeyboardInterrupt | SystemExit):
                raise
            error = self._script_failed(bug)
        if not isinstance(error, AgentBusy):
            turn.look()
        turn.end_tasks()
        for uncaught in turn.uncaught():
            error = self._script_failed(uncaught)
        self._turn, said = None, "".join(turn.said)
        if said:
            self.conversation.add("agent", said)
        self.conversation.save_memory()
        reason = "cancelled" if turn.is_cancelled else reason
        self.record(
            "turn_ended", stop_reason=None if error else reason, error=error and str(error), said=said
        )
        if error:
            if turn.tokens and not turn.context:
                turn.call_model(turn.tokens)
            raise error
        return {"stopReason": reason, "usage": _usage(turn, said)}

    async def _play(self, turn: Turn) -> None:
        script = self._read_scripts().script_for(self.name) or commands.follow
        reply = await script(turn)
        if not isinstance(reply, str | None):
            raise TypeError(f"A script returns its final text or None, not {reply!r}.")
        if reply:
            turn.say(reply)

    def _script_failed(self, bug: BaseException) -> RpcError:
        import traceback

        # Without this, a spawn cut short by a cancel or pause would count as the script's fault.
        if not (isinstance(bug, ToolError) and bug.reason in ("turn.ended", "session.paused")):
            self.record("script_failed", text="".join(traceback.format_exception(bug)))
        return RpcError(f"The script raised {type(bug).__name__}: {bug}")


def _usage(turn: Turn, said: str) -> Json:
    read = sum(len(mail.body) for mail in turn.mail) // CHARS_PER_TOKEN + 1
    written = len(said) // CHARS_PER_TOKEN
    if turn.tokens is not None:
        read, written = turn.tokens, 0
    return {"inputTokens": read, "outputTokens": written, "totalTokens": read + written}


_METHODS: dict[str, Callable[[ScriptedAgent, str, Json], Awaitable[Json]]] = {
    "initialize": ScriptedAgent._initialize,
    "session/new": ScriptedAgent._open,
    "session/load": ScriptedAgent._open,
    "session/resume": ScriptedAgent._open,
    "session/fork": ScriptedAgent._open,
    "session/set_mode": ScriptedAgent._choose,
    "session/set_config_option": ScriptedAgent._choose,
    "session/prompt": ScriptedAgent._prompt,
}
