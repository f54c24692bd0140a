"""A session's events as text."""

import time
from typing import Any

from acpmux_actors.cli.text import permission, tool_call
from acpmux_actors.cli.text.spans import Span, harmless, indent, one_line
from acpmux_actors.cli.text.summary import OUTCOME_STYLES, duration
from acpmux_actors.client import Record
from acpmux_actors.client.exchange import reply_text

_MAIL_LABELS = {"steer": ", steered", "possibleRepeat": ", possibly a repeat"}
_TOOL_UPDATES = ("tool_call", "tool_call_update")
_TROUBLE = {
    "paused": ("paused", "yellow"),
    "start_failed": ("could not start", "red"),
    "stalled": ("stalled", "yellow"),
    "context_lost": ("lost its context", "yellow"),
    "agent_exited": ("agent exited", "red"),
}


def clock(at: int) -> str:
    return time.strftime("%H:%M:%S", time.localtime(at / 1000))


def provenance(event: Record) -> Record:
    """Empty for the person's mail."""
    return event["msg"].get("_meta", {}).get("provenance") or Record()


def sender(source: Record) -> str:
    if not source:
        return "the person"
    name = one_line(source.get("from") or "acpmux")
    return name if source.kind.endswith("_message") else f"{name} ({source.kind.replace('_', ' ')})"


def headline(event: Record) -> Span | None:
    """One line for an event that is a step of the work. None for mail, speech and book-keeping."""
    msg = event["msg"]
    match event["kind"]:
        case "session_update" if msg.get("sessionUpdate") == "tool_call":
            return f"• {tool_call.label(msg)}", "dim"
        case "session_update" if msg.get("sessionUpdate") == "tool_call_update":
            return ("• a tool call failed", "red") if msg.get("status") == "failed" else None
        case "turn_started":
            return "turn started", "dim"
        case "turn_result":
            return _result(event), OUTCOME_STYLES[msg.outcome]
        case "permission_request":
            return f"asks permission: {permission.title(msg.tool_call)}", "yellow"
        case "permission_decision":
            return f"permission answered by {msg.by}: {one_line(msg.get('optionId') or 'cancelled')}", "dim"
        case "steer_withdrawn":
            return f"mail {one_line(msg.prompt_id)} was not taken in this turn", "dim"
        case "offered":
            return f"offers {msg.offer_id}: {one_line(msg.title)}", "yellow"
        case "resumed":
            return "resumed", "dim"
        case kind if kind in _TROUBLE:
            words, style = _TROUBLE[kind]
            return f"{words}: {one_line(msg.text)}", style
    return None


def _result(event: Record) -> str:
    msg = event["msg"]
    text = f"turn {msg.outcome}"
    cause = msg.get("error") or msg.get("stopReason")
    if cause not in (None, "end_turn", "cancelled"):
        text += f": {one_line(cause)}"
    if msg.get("retryAt"):
        text += f"; retry in {duration(msg.retry_at - event['at'])}"
    return text


class Transcript:
    """Turns one session's events, in order, into harmless text to append to what came before."""

    def __init__(self) -> None:
        self._speaking = False  # the last line is the agent's, and is not finished
        self._calls: dict[str, dict[str, Any]] = {}  # the open tool calls, as far as their labels go

    def render(self, event: Record) -> list[Span]:
        if said := reply_text(event):
            self._speaking = not said.endswith("\n")
            return [harmless(said)]
        stamp = (f"{clock(event['at'])} ", "dim")
        if event["kind"] == "user_message":
            msg = event["msg"]
            labels = "".join(label for flag, label in _MAIL_LABELS.items() if msg.get(flag))
            header = f"from {sender(provenance(event))}{labels}\n"
            return [*self.finish(), stamp, (header, "cyan"), indent(msg.get("text") or "", "  > "), "\n"]
        if line := self._tool_news(event) or headline(event):
            asked = (
                permission.details(event["msg"].tool_call) if event["kind"] == "permission_request" else []
            )
            return [*self.finish(), stamp, line, "\n", *asked]
        return []

    def _tool_news(self, event: Record) -> Span | None:
        """An agent may open a call with a blank title, and say what it runs only in an update."""
        msg = event["msg"]
        if event["kind"] == "turn_result":
            self._calls.clear()
        if event["kind"] != "session_update" or msg.get("sessionUpdate") not in _TOOL_UPDATES:
            return None
        key = str(msg.get("toolCallId"))
        before = self._calls.pop(key, {})
        call = before | {name: msg[name] for name in ("title", "kind", "rawInput") if msg.get(name)}
        if msg.get("status") not in ("completed", "failed"):
            self._calls[key] = call
        if call and msg.get("status") == "failed":
            return f"• failed: {tool_call.label(call)}", "red"
        if call == before or not (before or "title" in call):
            return None
        label = tool_call.label(call)
        return (f"• {label}", "dim") if label != tool_call.label(before) else None

    def finish(self) -> list[Span]:
        """Ends the agent's line, if one is open."""
        speaking, self._speaking = self._speaking, False
        return ["\n"] if speaking else []
