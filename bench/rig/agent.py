"""An ACP agent that costs next to nothing. It obeys each line of a prompt or steer that is an order.

    echo TEXT          say TEXT
    stream N BYTES     say N numbered chunks
    steps N            report N finished tool calls
    clock              say the time, which all processes of a machine share
    since TIME         say the milliseconds since TIME
    sizes              say the size in bytes of each prompt so far
    hold, release      keep the turn open for steers; let it end
    drip N MS          say N words, MS apart
    output N           run a command that prints N lines, and send the end of its output again for each
    noise MB           report a tool call on one line of that size, with text that does not compress
    asks N LINES       ask for N permissions at once, each to edit so many lines
    ask                ask for a permission, and wait for the answer
    rest MS            do nothing at all
    write PATH TEXT    write a file
    tool NAME JSON     call an acpmux tool, and say how that went
    flood NAME N       send its parent N numbered messages, each after the last one's receipt
    ping TARGET N MS   send N `since` orders, MS apart

Its start is part of several figures, so it imports little.
"""

from __future__ import annotations

import json
import os
import re
import select
import sys
import time
from collections import deque

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from subprocess import Popen
    from typing import Any

ORDER = re.compile(
    r"^(echo|stream|drip|output|noise|steps|clock|since|sizes|hold|release|asks?|rest|write|tool|flood|ping)"
    r"\b ?(.*)",
    re.M,
)
CHUNKS_PER_WRITE = 64
GREETING = {
    "protocolVersion": 1,
    "agentCapabilities": {"loadSession": True},
    "authMethods": [],
    "_meta": {"steering": {"supported": True}},
}
CHOICES = [{"optionId": kind, "name": kind, "kind": f"{kind}_once"} for kind in ("allow", "reject")]

unsent: list[str] = []
sessions: dict[str, Session] = {}
running: dict[str, Session] = {}  # those with work to do now


def send(**message: object) -> None:
    unsent.append(json.dumps({"jsonrpc": "2.0", **message}) + "\n")


def word(number: int) -> str:
    """Six bytes, which compress no better than prose does."""
    return f"{pow(number + 2, 7, 1_048_573) % 1_048_573:05x} "


def flush() -> None:
    if unsent:
        sys.stdout.buffer.write("".join(unsent).encode())
        sys.stdout.buffer.flush()
        unsent.clear()


class Session:
    def __init__(self, session_id: str, servers: list[Any]) -> None:
        self.id, self.servers = session_id, servers
        self.prompt: object = None  # the open request's id
        self.orders: deque[tuple[str, str]] = deque()
        self.work: Iterator[bool] = iter(())
        self.holding = False
        self.sizes: list[int] = []
        self.relay: Popen[bytes] | None = None
        self.opening = (
            f'{{"jsonrpc":"2.0","method":"session/update","params":{{"sessionId":{json.dumps(session_id)},'
            '"update":{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":'
        )

    def say(self, text: str) -> None:
        unsent.append(self.opening + json.dumps(text) + "}}}}\n")

    def take(self, params: Any, prompt: object = None) -> None:
        text = "\n".join(block["text"] for block in params["prompt"] if block["type"] == "text")
        if prompt is not None:
            self.prompt, self.work, self.holding = prompt, self.turn(), False
            self.sizes.append(len(text))
        self.orders.extend(ORDER.findall(text))
        running[self.id] = self

    def end(self, reason: str) -> None:
        send(id=self.prompt, result={"stopReason": reason})
        self.prompt = None
        self.orders.clear()
        running.pop(self.id, None)

    def turn(self) -> Iterator[bool]:
        """Yields True to let its output be written, and False to wait for input."""
        while self.orders or self.holding:
            if not self.orders:
                yield False
                continue
            verb, rest = self.orders.popleft()
            if verb == "echo":
                self.say(rest)
            elif verb == "stream":
                count, size = map(int, rest.split())
                for number in range(count):
                    unsent.append(f'{self.opening}"{f"{number}:".ljust(size, "x")}"}}}}}}}}\n')
                    if number % CHUNKS_PER_WRITE == CHUNKS_PER_WRITE - 1:
                        yield True
            elif verb == "drip":
                count, pause = rest.split()
                for number in range(int(count)):
                    self.say(word(number))
                    self.obey("rest", pause)
            elif verb == "output":
                yield from self.print_output(int(rest))
            elif verb == "noise":
                import base64

                text = base64.b64encode(os.urandom(int(rest) * 3 << 18)).decode()
                self.update("tool_call", toolCallId="noise", title="Read", status="completed", rawOutput=text)
            elif verb == "asks":
                self.ask_to_edit(*map(int, rest.split()))
            elif verb == "ask":
                call = {"toolCallId": "edit", "title": "Edit a file", "kind": "edit"}
                params = {"sessionId": self.id, "toolCall": call, "options": CHOICES}
                send(id=self.id, method="session/request_permission", params=params)
                yield False
            else:
                self.obey(verb, rest)

    def update(self, kind: str, /, **fields: object) -> None:
        send(
            method="session/update",
            params={"sessionId": self.id, "update": {"sessionUpdate": kind, **fields}},
        )

    def print_output(self, lines: int) -> Iterator[bool]:
        """As OpenCode does."""
        output, call = "", {"toolCallId": "test", "title": "pytest -v", "kind": "execute"}
        self.update("tool_call", status="pending", **call)
        for number in range(lines):
            name = "_".join(word(number * 5 + each).strip() for each in range(5))
            output = (output + f"tests/test_{number // 40}.py::test_{name} PASSED".ljust(79) + "\n")[-30_000:]
            content = [{"type": "content", "content": {"type": "text", "text": output}}]
            status = "completed" if number == lines - 1 else "in_progress"
            self.update("tool_call_update", status=status, content=content, **call)
            yield True

    def ask_to_edit(self, count: int, lines: int) -> None:
        old, new = ("".join(f"{word(n + shift * (n % 3))}= {n}\n" for n in range(lines)) for shift in (0, 1))
        for number in range(count):
            content = [{"type": "diff", "path": f"/{number}.py", "oldText": old, "newText": new}]
            call = {"toolCallId": f"edit-{number}", "title": "Edit", "kind": "edit", "content": content}
            params = {"sessionId": self.id, "toolCall": call, "options": CHOICES}
            send(id=f"ask-{number}", method="session/request_permission", params=params)

    def obey(self, verb: str, rest: str) -> None:
        if verb == "clock":
            self.say(f"{time.monotonic()}\n")
        elif verb == "since":
            self.say(f"{(time.monotonic() - float(rest)) * 1000}\n")
        elif verb == "sizes":
            self.say(json.dumps(self.sizes))
        elif verb in ("hold", "release"):
            self.holding = verb == "hold"
        elif verb == "steps":
            for number in range(int(rest)):
                call = {"toolCallId": f"step-{number}", "title": "Read src/main.py", "status": "completed"}
                self.update("tool_call", **call, kind="read")
        elif verb == "rest":
            flush()
            time.sleep(int(rest) / 1000)
        elif verb == "write":
            path, _, text = rest.partition(" ")
            with open(path, "w") as file:
                file.write(text)
        elif verb == "tool":
            name, _, text = rest.partition(" ")
            arguments, start = json.loads(text), time.monotonic()
            failed, outcome = self.tool(name, **arguments)
            ms = (time.monotonic() - start) * 1000
            self.say(json.dumps({"ms": ms, "error": outcome if failed else None}) + "\n")
        elif verb == "flood":
            name, count = rest.split()
            start = time.monotonic()
            results = [self.tool("SendMessage", message=f"echo {name}:{n:05};") for n in range(int(count))]
            held = sum(json.loads(outcome).get("delivery") == "held" for _, outcome in results)
            self.say(json.dumps({"start": start, "end": time.monotonic(), "held": held}) + "\n")
        elif verb == "ping":
            target, count, pause = rest.split()
            for number in range(int(count)):
                self.obey("rest", pause)
                self.tool("SendMessage", target=target, message=f"since {time.monotonic()}\necho {number};")

    def tool(self, name: str, /, **arguments: object) -> tuple[bool, str]:
        """The relay starts with the first call, so that sessions without calls cost no process."""
        if not self.relay:
            from subprocess import PIPE, Popen

            server = next(each for each in self.servers if each["name"] == "acpmux")
            self.relay = Popen([server["command"], *server["args"]], stdin=PIPE, stdout=PIPE)
            self.mcp("initialize", {"protocolVersion": "2025-06-18", "capabilities": {}})
        result = self.mcp("tools/call", {"name": name, "arguments": arguments})
        return result["isError"], result["content"][0]["text"]

    def mcp(self, method: str, params: object) -> Any:
        assert self.relay and self.relay.stdin and self.relay.stdout
        request = {"jsonrpc": "2.0", "id": time.monotonic_ns(), "method": method, "params": params}
        self.relay.stdin.write(json.dumps(request).encode() + b"\n")
        self.relay.stdin.flush()
        return next(reply for reply in map(json.loads, self.relay.stdout) if "id" in reply)["result"]


def handle(message: Any) -> None:
    method, request, params = message.get("method"), message.get("id"), message.get("params") or {}
    session = sessions.get(params.get("sessionId", request))
    busy = session if session and session.prompt is not None else None
    if method == "session/prompt" and session and not busy:
        session.take(params, request)
    elif method == "_session/steering":
        if busy:
            busy.take(params)
        send(id=request, result={"outcome": "injected" if busy else "promptRequired"})
    elif method == "initialize":
        send(id=request, result=GREETING)
    elif method in ("session/new", "session/load"):
        session_id = params.get("sessionId") or os.urandom(8).hex()
        sessions[session_id] = Session(session_id, params.get("mcpServers", []))
        send(id=request, result={"sessionId": session_id})
    elif method in ("session/set_mode", "session/set_config_option"):
        send(id=request, result={})
    elif method == "session/cancel" and busy:
        busy.end("cancelled")
    elif method is None and busy:
        running[busy.id] = busy
    elif method and request is not None:
        send(id=request, error={"code": -32601, "message": f"cannot {method} now"})


def serve() -> None:
    partial = b""
    while True:
        if not running or select.select([0], [], [], 0)[0]:
            if not (data := os.read(0, 1 << 16)):
                return
            *lines, partial = (partial + data).split(b"\n")
            for line in lines:
                handle(json.loads(line))
        for session in list(running.values()):
            has_more = next(session.work, None)
            if has_more is None:
                session.end("end_turn")
            elif not has_more:
                del running[session.id]
        flush()


if __name__ == "__main__":
    try:
        serve()
    except (BrokenPipeError, KeyboardInterrupt):
        os._exit(0)
