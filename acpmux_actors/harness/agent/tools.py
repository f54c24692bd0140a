"""The agent's MCP client, for the server named acpmux."""

from acpmux_actors.harness.agent.futures import Future
from acpmux_actors.harness.agent.machine import AgentMachine, Json
from acpmux_actors.harness.agent.rpc import Rpc, RpcError

SERVER = "acpmux"
_HELLO = {
    "protocolVersion": "2025-06-18",
    "capabilities": {},
    "clientInfo": {"name": "acpmux-scripted", "version": "1"},
}


class ToolError(Exception):
    """A tool call failed. `reason` is the daemon's, or "tools.unavailable" or "tools.timeout"."""

    def __init__(self, reason: str, message: str, data: Json | None = None) -> None:
        super().__init__(f"{reason}: {message}")
        self.reason = reason
        self.message = message
        self.data = data or {}


class Tools:
    def __init__(self, machine: AgentMachine, server: Json) -> None:
        self.instructions = ""
        self.progress: list[Json] = []
        self._is_open = True
        self._rpc = Rpc(machine.open_server(server, self._receive), self._notified)

    async def greet(self) -> None:
        self.instructions = (await self._rpc.request("initialize", _HELLO)[1]).get("instructions", "")
        self._rpc.notify("notifications/initialized", {})

    def request(self, method: str, params: Json) -> tuple[int, Future[Json]]:
        if not self._is_open:
            raise ToolError("tools.unavailable", "The acpmux server has gone.")
        return self._rpc.request(method, params)

    def withdraw(self, request_id: int) -> None:
        if self._is_open:
            self._rpc.notify("notifications/cancelled", {"requestId": request_id})

    def _notified(self, message: Json) -> None:
        if message["method"] == "notifications/progress":
            self.progress.append(message["params"])

    def _receive(self, data: bytes) -> None:
        self._rpc.receive(data)
        if not data:
            self._is_open = False
            self._rpc.fail_all(RpcError("The acpmux server has gone."))
