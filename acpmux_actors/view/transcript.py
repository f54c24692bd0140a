"""A session's events, as what was said and done."""

import time
from typing import Any, Literal, NamedTuple

from acpmux_actors.client.exchange import reply_text
from acpmux_actors.client.results import Event
from acpmux_actors.view import board, tool_calls, words
from acpmux_actors.view.text import Span, duration, harmless, indent, one_line, some

_MAIL_LABELS = {"steer": ", steered", "possibleRepeat": ", possibly a repeat"}
_TROUBLE = {
    "paused": ("paused", "yellow"),
    "start_failed": ("could not start", "red"),
    "stalled": ("stalled", "yellow"),
    "handed_over": ("handed over", "yellow"),
    "context_lost": ("lost its context", "yellow"),
    "agent_exited": ("agent exited", "red"),
}


class Passage(NamedTuple):
    kind: Literal["speech", "mail", "tool", "request", "step", "landing"]
    at: int
    text: str  # a piece of the agent's speech as it came, or else one harmless line
    style: str = ""
    body: tuple[Span, ...] = ()  # the text of mail, or what a permission request asks for
    subject: str = ""  # of news of the tree's work: the task or check that the text is about


def provenance(event: Event) -> dict[str, Any]:
    """Empty for the person's mail."""
    return event.msg.get("_meta", {}).get("provenance") or {}


class LogReader:
    """Reads one session's events, in order."""

    def __init__(self) -> None:
        self._calls: dict[str, dict[str, Any]] = {}  # the open tool calls, as far as their labels go
        self._message: list[str] = []
        self._is_broken_off = False
        self._is_mid_line = False
        self._landed: set[str] = set()  # whose being done is no more news

    @property
    def message(self) -> str:
        """The agent's latest: a tool call ends one, and the next words begin another."""
        return "".join(self._message)

    def read(self, event: Event) -> Passage | None:
        """None for book-keeping."""
        if said := reply_text(event):
            if self._is_broken_off and said.strip():
                self._message, self._is_broken_off = [], False
            self._message.append(said)
            return Passage("speech", event.at, said)
        msg = event.msg
        match event.kind:
            case "session_update" if msg.get("sessionUpdate") in ("tool_call", "tool_call_update"):
                self._is_broken_off |= msg["sessionUpdate"] == "tool_call"
                news = self._tool_news(msg)
                return news and Passage("tool", event.at, *news)
            case "user_message":
                source = provenance(event)
                if source.get("kind") == "briefing":
                    return Passage("mail", event.at, "briefed by acpmux", "dim")
                labels = "".join(label for flag, label in _MAIL_LABELS.items() if msg.get(flag))
                heading = f"from {words.sender(source.get('kind'), source.get('from'))}{labels}"
                return Passage("mail", event.at, heading, "cyan", (msg.get("text") or "",))
            case "permission_request":
                heading = f"asks permission: {tool_calls.subject(msg.tool_call, msg.get('command'))}"
                body = tool_calls.details(msg.tool_call, msg.get("command"), msg.get("directory"))
                return Passage("request", event.at, heading, "yellow", body)
            case "question_asked":
                options = tuple(f"  - {one_line(label)}\n" for label in msg.options)
                return Passage("request", event.at, f"asks you: {one_line(msg.text)}", "yellow", options)
            case "turn_result":
                self._calls.clear()
                self._is_broken_off = True
            case "landed":
                self._landed.add(msg.name)
            case "task_moved" if msg.state == "done" and msg.name in self._landed:
                return None
        step = _step(event)
        return Passage("step", event.at, *step) if step else _work_news(event)

    def _tool_news(self, update: dict[str, Any]) -> tuple[str, str] | None:
        """An agent may open a call with a blank title, and say what it runs only in an update."""
        key, status = str(update.get("toolCallId")), update.get("status")
        before = self._calls.pop(key, {})
        call = before | {name: update[name] for name in ("title", "kind", "rawInput") if update.get(name)}
        if status not in ("completed", "failed"):
            self._calls[key] = call
        if status == "failed":
            return f"• failed: {tool_calls.label(call)}", "red"
        if update["sessionUpdate"] != "tool_call" and (call == before or not (before or "title" in call)):
            return None
        label = tool_calls.label(call)
        return (f"• {label}", "dim") if not before or label != tool_calls.label(before) else None

    def spans(self, passage: Passage | None) -> list[Span]:
        """A passage as harmless text, to append to that of the passages before it."""
        if not passage:
            return []
        was_mid_line, self._is_mid_line = self._is_mid_line, False
        if passage.kind == "speech":
            self._is_mid_line = not passage.text.endswith("\n")
            return [harmless(passage.text)]
        stamp = time.strftime("%H:%M:%S ", time.localtime(passage.at / 1000))
        body = (
            [(indent(str(passage.body[0]), "  > "), "quoted"), "\n"]
            if passage.kind == "mail" and passage.body
            else passage.body
        )
        heading = f"{passage.subject} {passage.text}".lstrip()
        return [*"\n" * was_mid_line, (stamp, "dim"), (heading, passage.style), "\n", *body]


def _work_news(event: Event) -> Passage | None:
    """What a root's log says of the tree's tasks and their landing."""
    msg = event.msg

    def news(subject: str, text: str, style: str, *body: Span) -> Passage:
        return Passage("landing", event.at, text, style, body, one_line(subject))

    match event.kind:
        case "task_moved" if msg.state not in ("waiting", "ready", "running", "landing"):
            reason = board.cause(msg.get("reason"))
            return news(msg.name, f"{msg.state}: {reason}".removesuffix(": "), board.STATES[msg.state])
        case "check_started":
            what = some(board.within_tree(msg.changes), 3) or f"the tip, {board.short(msg.commit)}"
            return news(f"check {msg.number}", f"runs on {what}", "dim")
        case "check_finished":
            text = "passes" if msg.passes else "ran out of time" if msg.code is None else "fails"
            text += board.tests(msg.get("testsPassed"), msg.get("testsFailed"))
            return news(f"check {msg.number}", text, "green" if msg.passes else "" if msg.is_good else "red")
        case "landed":
            lost = [(indent(f"gone or skipped: {some(msg.get('lostTests', []))}", "  ") + "\n", "yellow")]
            text = f"landed{' unjudged' * msg.get('unjudged', False)} as {board.short(msg.commit)}"
            text += f": {board.first_line(msg.summary)}"
            return news(msg.name, text, "green", *lost * bool(msg.get("lostTests")))
        case "sent_back":
            return news(msg.name, f"sent back: {board.fault(event)}", "yellow")
        case "landing_note":
            said, _, rest = msg.text.partition("\n")
            return news(
                "landing:", one_line(said), "yellow", *[(indent(rest, "  ") + "\n", "dim")] * bool(rest)
            )
    return None


def _step(event: Event) -> tuple[str, str] | None:
    msg = event.msg
    match event.kind:
        case "turn_started" | "resumed":
            return event.kind.replace("_", " "), "dim"
        case "turn_result":
            text, cause = f"turn {msg.outcome}", msg.get("error") or msg.get("stopReason")
            if cause not in (None, "end_turn", "cancelled"):
                text += f": {one_line(cause)}"
            if msg.get("retryAt"):
                text += f"; retry in {duration(msg.retry_at - event.at)}"
            return text, words.OUTCOME_STYLES[msg.outcome]
        case "permission_decision":
            return f"permission answered by {msg.by}: {one_line(msg.get('optionId') or 'cancelled')}", "dim"
        case "question_closed":
            answer = "declined" if msg.get("answer") is None else f"answered: {one_line(msg.answer)}"
            return f"question {answer if msg.by == 'person' else 'cancelled'}", "dim"
        case "steer_withdrawn":
            return f"mail {one_line(msg.prompt_id)} was not taken in this turn", "dim"
        case "offered":
            return f"offers {msg.offer_id}: {one_line(msg.title)}", "yellow"
        case kind if kind in _TROUBLE:
            return f"{_TROUBLE[kind][0]}: {one_line(msg.text)}", _TROUBLE[kind][1]
    return None
