"""What a script can see and do."""

import json
from collections.abc import MutableMapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, NoReturn

from acpmux_actors.harness.agent.futures import Cancelled, Future
from acpmux_actors.harness.agent.machine import Json
from acpmux_actors.harness.agent.rpc import INTERNAL_ERROR, RpcError
from acpmux_actors.harness.agent.running_turn import RunningTurn
from acpmux_actors.harness.agent.tools import SERVER, ToolError

if TYPE_CHECKING:
    from random import Random

HEARTBEAT_SECONDS = 300  # long work shows a sign of life this often, as a command that prints does
_PERMISSION_OPTIONS = [
    {"optionId": kind.replace("_", "-"), "kind": kind, "name": name}
    for kind, name in (("allow_once", "Allow"), ("allow_always", "Always allow"), ("reject_once", "Deny"))
]
CONTEXT_SIZE = 200_000


class StopTurn(BaseException):
    """Ends the turn with the stop reason in its argument."""


class AgentBusy(RpcError):
    """The prompt was not taken."""

    def __init__(self) -> None:
        super().__init__("The agent is busy: a prompt is already in progress")


def in_seconds(seconds: float, minutes: float, hours: float) -> float:
    return seconds + 60 * minutes + 3600 * hours


class Turn(RunningTurn):
    """One prompt."""

    @cached_property
    def random(self) -> "Random":
        """The same numbers for the same seed, agent and turn."""
        from random import Random

        return Random(f"{self._seed} {self.name} {self.number}")

    @property
    def instructions(self) -> str:
        """What the acpmux server told this agent."""
        return self._agent.tools.instructions if self._agent.tools else ""

    @property
    def files(self) -> MutableMapping[str, str]:
        """The text of each file in its directory, by path. Assign to write, and `del` to delete."""
        return self._agent.machine.files(self.cwd)

    # Output

    def spend(self, dollars: float) -> None:
        """Adds to the conversation's cost, and reports that."""
        conversation = self._agent.conversation
        conversation.add("cost", conversation.cost + dollars)
        cost = {"amount": conversation.cost, "currency": "USD"}
        self.update("usage_update", used=self.context, size=CONTEXT_SIZE, cost=cost)

    def call_model(self, context: int, model: str | None = None) -> None:
        """Reports a call that filled so much of the context. The name of a real model gives it a price."""
        self.context, self.tokens = context, (self.tokens or 0) + context
        self.update("usage_update", used=context, size=CONTEXT_SIZE, _meta={"model": model})

    def raw(self, data: str | bytes) -> None:
        """Writes to stdout exactly this. End it with a newline unless you mean not to."""
        self._agent.machine.write(data.encode() if isinstance(data, str) else data)

    def say_later(self, text: str, seconds: float = 1) -> None:
        """Speaks then, even if the turn has ended."""
        content = {"type": "text", "text": text}
        self._agent.delay(seconds).then(lambda: self._agent.update("agent_message_chunk", content=content))

    def note(self, value: Any) -> None:
        """Puts any JSON value in the journal, for the test to read."""
        self._agent.record("note", value=value)

    # Time

    async def sleep(self, seconds: float = 0, *, minutes: float = 0, hours: float = 0) -> None:
        """Silent."""
        await self._wait(self._agent.delay(in_seconds(seconds, minutes, hours)))

    async def hang(self) -> None:
        """Silent until the turn is cancelled."""
        await self._wait(Future())

    async def work(
        self, seconds: float = 0, *, minutes: float = 0, hours: float = 0, title: str = "Work"
    ) -> None:
        """One tool call of the agent's own. Unlike sleep, it is progress to the loop guard, and no stall."""
        call, left = self._begin(title, "execute"), in_seconds(seconds, minutes, hours)
        while left > HEARTBEAT_SECONDS:
            await self._agent.delay(HEARTBEAT_SECONDS)
            self._agent.update("tool_call_update", toolCallId=call, status="in_progress")
            left -= HEARTBEAT_SECONDS
        await self._agent.delay(left)
        self._end(call, True)

    def leave_running(self, seconds: float) -> None:
        """Starts a background command, which may outlast the turn."""
        self._agent.machine.leave_running(self._agent.ms(seconds))

    # Permission

    async def ask(self, title: str = "Edit a file", kind: str = "edit", **fields: Any) -> bool:
        """Whether a tool call is allowed. `fields` go into the call, as ACP spells them."""
        if kind == "edit":
            fields.setdefault("locations", [{"path": f"{self.cwd}/file"}])
        call = self._begin(title, kind, "pending", **fields)
        allowed = await self._permit({"toolCallId": call, "title": title, "kind": kind, **fields})
        self._end(call, allowed)
        return allowed

    async def sh(self, command: str) -> tuple[int, str] | None:
        """Asks, and if allowed runs a shell command. Returns its exit code and output, or None if denied."""
        call = self._begin(command, "execute", "pending", rawInput={"command": command})
        ran: Future[tuple[int, str] | None] = Future()
        if await self._permit({"toolCallId": call, "title": command, "kind": "execute"}):
            self._agent.machine.run(command, lambda code, output: ran.settle((code, output)))
        else:
            ran.settle()
        result = await ran
        self._end(call, result is not None and result[0] == 0)
        return result

    async def elicit(self, message: str, properties: Json, **fields: Any) -> Json:
        """Asks the person with a form, as an agent's own question tool does. Returns ACP's answer."""
        agent, schema = self._agent, {"type": "object", "properties": properties}
        self._show_that_it_has_read()
        params = {"mode": "form", "sessionId": agent.conversation.id, "message": message, **fields}
        return await agent.rpc.request("elicitation/create", params | {"requestedSchema": schema})[1]

    async def _permit(self, tool_call: Json) -> bool:
        agent = self._agent
        params = {"sessionId": agent.conversation.id, "toolCall": tool_call, "options": _PERMISSION_OPTIONS}
        agent.record("asked", title=tool_call["title"])
        request_id, answer = agent.rpc.request("session/request_permission", params)
        try:
            option = (await answer)["outcome"].get("optionId")
        except Cancelled:
            agent.rpc.notify("$/cancel_request", {"requestId": request_id})
            raise
        agent.record("answered", title=tool_call["title"], option=option)
        return str(option).startswith("allow")

    # acpmux's tools. Each raises ToolError if it fails.

    async def spawn(self, name: str, message: str, **options: Any) -> Json:
        """Options: harness, model, effort, cwd, worktree, host."""
        return await self.call("Agent", {"name": name, "message": message, **options})

    async def send(self, target: str | None, message: str, *, wake: bool = True) -> str:
        """To the parent if `target` is None. Returns the delivery."""
        arguments = {"message": message, "wake": wake} | ({} if target is None else {"target": target})
        return str((await self.call("SendMessage", arguments))["delivery"])

    async def wait(self, seconds: float = 0, *, minutes: float = 0) -> str:
        """WaitAgent, for 30 seconds by default. Returns why it woke."""
        timeout_ms = self._agent.ms(seconds + 60 * minutes or 30)
        return str((await self.call("WaitAgent", {"timeout_ms": timeout_ms}))["reason"])

    async def interrupt(self, target: str) -> Json:
        return await self.call("InterruptAgent", {"target": target})

    async def list(self) -> Json:
        return await self.call("ListAgents")

    async def read(self, target: str, offset: int = 0) -> Json:
        return await self.call("ReadAgent", {"target": target, "offset": offset})

    async def offer(self, title: str, prompt: str) -> str:
        """Returns the offer's id."""
        return str((await self.call("OfferSession", {"title": title, "prompt": prompt}))["offerId"])

    async def ask_person(self, question: str, *options: str) -> str:
        """Returns the question's id at once."""
        return str((await self.call("AskPerson", {"question": question, "options": options}))["questionId"])

    async def add_tasks(self, *tasks: Json) -> Json:
        """Each has a name and a brief, and perhaps after, harness, model, effort and host."""
        return await self.call("AddTasks", {"tasks": tasks})

    async def update_task(self, name: str, action: str, **options: Any) -> Json:
        """Options, for a "retry": message, harness."""
        return await self.call("UpdateTask", {"name": name, "action": action, **options})

    async def tasks(self, offset: int = 0) -> Json:
        return await self.call("ListTasks", {"offset": offset})

    async def finish(self, summary: str = "Done", **options: Any) -> None:
        """Options: blocked, keep."""
        await self.call("Finish", {"summary": summary, **options})

    async def call(
        self, tool: str, arguments: Json | None = None, *, timeout: float | None = None, quietly: bool = False
    ) -> Json:
        """Any tool. After `timeout` seconds the agent drops the call, and says so unless `quietly`."""
        agent, arguments = self._agent, arguments or {}
        call = self._begin(f"mcp__{SERVER}__{tool}", "other", rawInput=arguments)
        agent.record("call", call=call, tool=tool, arguments=arguments)
        params = {"name": tool, "arguments": arguments, "_meta": {"progressToken": call}}
        try:
            result = await self.mcp("tools/call", params, timeout=timeout, quietly=quietly)
            first, *attached = result["content"]
            outcome: Json = json.loads(first["text"])
            self.arrive(attached, "attached")
            if result.get("isError"):
                raise ToolError(outcome.pop("reason"), outcome.pop("message"), outcome)
        except ToolError as error:
            agent.record("result", call=call, tool=tool, arguments=arguments, error=error.reason, result=None)
            self._end(call, False)
            raise
        agent.record("result", call=call, tool=tool, arguments=arguments, error=None, result=outcome)
        self._end(call, True)
        return outcome

    async def mcp(
        self, method: str, params: Json | None = None, *, timeout: float | None = None, quietly: bool = False
    ) -> Json:
        """Any MCP request, with its result as it came."""
        if not (tools := self._agent.tools):
            raise ToolError("tools.unavailable", "This agent has no acpmux server.")
        self.look()
        request_id, answer = tools.request(method, params or {})
        if timeout is not None:
            late = ToolError("tools.timeout", f"No answer within {timeout:g} s.")
            self._agent.delay(timeout).then(lambda: answer.settle(error=late))
        try:
            return await answer
        except RpcError as error:
            raise ToolError((error.data or {}).get("reason", "tools.unavailable"), str(error)) from None
        except (Cancelled, ToolError):
            if not quietly:
                tools.withdraw(request_id)
            raise

    # Endings, other than returning the final text

    def stop(self, reason: str) -> NoReturn:
        """With an ACP stop reason, such as "max_tokens" or "refusal"."""
        raise StopTurn(reason)

    def fail(self, message: str = "The model failed", code: int = INTERNAL_ERROR, **data: Any) -> NoReturn:
        raise RpcError(message, code, data or None)

    def overloaded(self) -> NoReturn:
        self.fail("API Error: 529 Overloaded")

    def usage_limit(self, seconds: float = 0, *, minutes: float = 0, hours: float = 0) -> NoReturn:
        """States when it resets, if given how long it lasts."""
        lasts = self._agent.ms(in_seconds(seconds, minutes, hours))
        reset = {"resetsAt": self._agent.machine.now() + lasts} if lasts else {}
        raise RpcError("You have hit your usage limit", data=reset or None)

    def busy(self) -> NoReturn:
        """Refuses the prompt. Its mail counts as not seen, unless the script has looked or waited."""
        raise AgentBusy

    def exit(self, code: int = 1, stderr: str = "") -> NoReturn:
        """Ends the process."""
        self._show_that_it_has_read()
        self._agent.exit(code, stderr)
        raise Cancelled

    def _begin(self, title: str, kind: str, status: str = "in_progress", **fields: Any) -> str:
        call = self._agent.new_call_id()
        self.update("tool_call", toolCallId=call, title=title, kind=kind, status=status, **fields)
        return call

    def _end(self, call: str, succeeded: bool) -> None:
        self.update("tool_call_update", toolCallId=call, status="completed" if succeeded else "failed")
