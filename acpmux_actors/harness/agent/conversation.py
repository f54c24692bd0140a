"""What an agent remembers from turn to turn, and gets back in a new process."""

import json
from typing import Any

from acpmux_actors.harness.agent.machine import Json, Machine
from acpmux_actors.harness.agent.rpc import RpcError, encode

NOT_FOUND = -32002


class Conversation:
    def __init__(self, machine: Machine, conversation_id: str | None = None) -> None:
        self.id = conversation_id or machine.new_id()
        self.turns = 0
        self.history: list[tuple[str, str]] = []  # "user" or "agent", and the text
        self.memory: Json = {}
        self._machine = machine
        self._saved_memory = "{}"

    @classmethod
    def restore(cls, machine: Machine, source: str, fork: bool) -> "Conversation":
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
        elif kind == "memory":
            self.memory, self._saved_memory = value, encode(value)
        else:
            self.history.append((kind, value))
