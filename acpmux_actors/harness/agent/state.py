"""What an agent keeps from turn to turn. It gets its conversation back in a new process."""

import json
from collections.abc import Callable
from typing import Any

from acpmux_actors.harness.agent.futures import Future
from acpmux_actors.harness.agent.machine import AgentMachine, Json
from acpmux_actors.harness.agent.mail import ReceivedMail
from acpmux_actors.harness.agent.rpc import Rpc, RpcError, encode
from acpmux_actors.harness.agent.tools import Tools

NOT_FOUND = -32002


class Conversation:
    def __init__(self, machine: AgentMachine, conversation_id: str | None = None) -> None:
        self.id = conversation_id or machine.new_id()
        self.turns = 0
        self.cost = 0.0
        self.history: list[tuple[str, str]] = []  # "user" or "agent", and the text
        self.memory: Json = {}
        self._machine = machine
        self._saved_memory = "{}"

    @classmethod
    def restore(cls, machine: AgentMachine, source: str, fork: bool) -> "Conversation":
        if not (lines := machine.load(source)):
            raise RpcError(f"There is no conversation {source}", NOT_FOUND)
        conversation = cls(machine, None if fork else source)
        for line in lines:
            conversation._apply(*json.loads(line))
            if fork:
                machine.save(conversation.id, line)
        return conversation

    def add(self, kind: str, value: Any = None) -> None:
        self._apply(kind, value)
        self._machine.save(self.id, encode([kind, value]))

    def save_memory(self) -> None:
        if encode(self.memory) != self._saved_memory:
            self.add("memory", self.memory)

    def _apply(self, kind: str, value: Any) -> None:
        if kind == "turn":
            self.turns += 1
        elif kind == "cost":
            self.cost = value
        elif kind == "memory":
            self.memory, self._saved_memory = value, encode(value)
        else:
            self.history.append((kind, value))


class AgentState:
    """One process, with one conversation: the part of the agent that a turn uses."""

    def __init__(self, machine: AgentMachine, on_request: Callable[[Json], object]) -> None:
        self.machine = machine
        self.name = machine.env.get("ACPMUX_SESSION_NAME", "agent")
        self.rpc = Rpc(machine.write, on_request)
        self.conversation = Conversation(machine)
        self.tools: Tools | None = None
        self.cwd = ""
        self.choices: dict[str, str] = {}
        self._calls = 0

    def ms(self, seconds: float) -> int:
        return round(seconds * 1000 / self.machine.speed)

    def delay(self, seconds: float) -> Future[None]:
        elapsed: Future[None] = Future()
        self.machine.after(self.ms(seconds), elapsed.settle)
        return elapsed

    def update(self, kind: str, /, **fields: Any) -> None:
        update = {"sessionUpdate": kind, **fields}
        self.rpc.notify("session/update", {"sessionId": self.conversation.id, "update": update})

    def new_call_id(self) -> str:
        self._calls += 1
        return f"call-{self.conversation.turns}-{self._calls}"

    def record(self, event: str, /, **fields: Any) -> None:
        entry = {"at": self.machine.now(), "name": self.name, "turn": self.conversation.turns, "event": event}
        self.machine.record(entry | fields)

    def saw(self, mail: ReceivedMail) -> None:
        if mail.kind == "briefing":
            self.record("briefing", **mail._asdict())
        else:
            self.record("mail", **mail._asdict())
            self.conversation.add("user", mail.body)

    def exit(self, code: int, stderr: str) -> None:
        self.conversation.save_memory()
        self.record("exit", code=code)
        self.machine.exit(code, stderr)
