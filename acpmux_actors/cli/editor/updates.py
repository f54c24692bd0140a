"""A tree's events as one session's updates. The root speaks for itself, and all else is a tool call."""

from collections import deque
from collections.abc import Callable

from acpmux_actors.client.results import Event
from acpmux_actors.core import report
from acpmux_actors.core.vocabulary import Json
from acpmux_actors.protocol import acp
from acpmux_actors.view import words
from acpmux_actors.view.document import fenced
from acpmux_actors.view.swarm import Need
from acpmux_actors.view.text import clip, indent, one_line
from acpmux_actors.view.transcript import LogReader, provenance

TASK_CHARS, STEP_CHARS, PROGRESS_CHARS = 80, 200, 2_000
STEPS = 6
_TROUBLE = {
    "start_failed": "could not be started. Its mail is kept for the next try.",
    "stalled": "has stalled.",
    "context_lost": "could not restore its conversation, and has only an extract of it.",
}


def _block(text: str) -> Json:
    return {"type": "text", "text": text}


def tool_call(call_id: str, title: str, status: str, *texts: str) -> Json:
    return tool_progress(call_id, status, *texts) | {"sessionUpdate": "tool_call", "title": title}


def tool_progress(call_id: str, status: str, *texts: str) -> Json:
    content = [{"type": "content", "content": _block(text)} for text in texts if text]
    update = {"sessionUpdate": "tool_call_update", "toolCallId": call_id, "status": status}
    return update | {"content": content} if texts else update


class DescendantTurn:
    def __init__(self, call_id: str) -> None:
        self.call_id, self.reader, self.steps = call_id, LogReader(), deque[str](maxlen=STEPS)


class ThreadUpdates:
    def __init__(self, send: Callable[[Json], None], top: str) -> None:
        self._send, self.top = send, top
        self._turns: dict[str, DescendantTurn] = {}  # by name, while they run
        self.unshown: dict[str, DescendantTurn] = {}  # those with progress
        self._shown_mail: set[str] = set()
        self._told: set[str] = set()
        self.expects_pause = False  # the editor's own cancel is no news
        self._has_spoken = False  # since the person did; the editor would join more text to that
        self._needs_break = False

    def note_own_mail(self, prompt_id: str) -> None:
        """The editor has shown it already."""
        self._shown_mail.add(prompt_id)
        self._has_spoken = False

    def emit(self, update: Json) -> None:
        kind = update["sessionUpdate"]
        if kind == acp.MESSAGE:
            if self._has_spoken and self._needs_break:
                self._send({"sessionUpdate": kind, "content": _block("\n\n")})
            self._has_spoken, self._needs_break = True, False
        elif kind == "user_message_chunk":
            self._has_spoken = False
        self._send(update)

    def notice(self, said: str, cause: str = "") -> None:
        """acpmux's own words, as a paragraph of the thread: every editor shows that."""
        self._needs_break = True
        # Indented, since a fence would close one that the root has left open, and turn the cause into markup.
        text = f"**acpmux:** {said}\n\n{indent(cause, '    ')}".strip()
        self.emit({"sessionUpdate": acp.MESSAGE, "content": _block(text)})
        self._needs_break = True

    def tell(self, needs: list[Need], top_id: str) -> None:
        """Each once. Permission requests and questions are asked, and the root's failure ends the prompt."""
        for need in needs:
            is_top = need.session_id == top_id
            if (
                need.line in self._told
                or need.request
                or need.question
                or (is_top and need.kind == "failure")
            ):
                continue
            if is_top and need.kind == "pause" and self.expects_pause:
                self.expects_pause = False
            else:
                self.notice(f"{need.heading}. {need.remedy}", need.cause)
        self._told = {need.line for need in needs}

    def show(self, name: str, event: Event) -> None:
        if name == self.top:
            self._show_top(event)
        else:
            self._show_descendant(name, event)
        if event.kind in _TROUBLE:
            self.notice(f"`{name}` {_TROUBLE[event.kind]}", event.msg.text)

    def _show_top(self, event: Event) -> None:
        match event.kind:
            case "session_update":
                self.emit(event.msg)
            case "user_message" if event.msg.prompt_id not in self._shown_mail:
                self._show_mail(event)
            case "turn_started":
                self._needs_break = True
            case "turn_result" if event.msg.outcome == "errored" and (result := LogReader().read(event)):
                self.notice(f"The turn of `{self.top}` failed.", result.text)
            case "landing_note":
                self.notice("About the landing of this tree's work:", event.msg.text)
            case "landed" | "sent_back" | "check_finished" | "task_moved":
                self._show_work(event)

    def _show_work(self, event: Event) -> None:
        if (news := LogReader().read(event)) and event.msg.get("state") != "done":
            status = "failed" if news.style in ("red", "yellow") else "completed"
            title = clip(f"{news.subject} {news.text}", STEP_CHARS)
            self.emit(tool_call(f"work {event.seq}", title, status, fenced(event.msg.get("reason", ""))))

    def _show_mail(self, event: Event) -> None:
        msg, source = event.msg, provenance(event)
        self._shown_mail.add(msg.prompt_id)
        if not source:
            for block in msg.get("blocks") or [_block(msg.text)]:
                self.emit(
                    {"sessionUpdate": "user_message_chunk", "messageId": msg.prompt_id, "content": block}
                )
        elif source["kind"] not in ("briefing", "lane_report"):  # a child's own tool call has its report
            title = f"Mail from {words.sender(source['kind'], source.get('from'))}"
            self.emit(tool_call(f"mail {msg.prompt_id}", title, "completed", report.clip(msg.text)))

    def _show_descendant(self, name: str, event: Event) -> None:
        if not (turn := self._turns.get(name)):
            if event.kind == "user_message" and provenance(event).get("kind") != "briefing":
                turn = self._turns[name] = DescendantTurn(f"{name} {event.msg.turn_id}")
                task = clip(one_line(event.msg.get("text", "")[: 4 * TASK_CHARS]), TASK_CHARS)
                self.emit(tool_call(turn.call_id, f"{name}: {task}", "in_progress"))
        elif (passage := turn.reader.read(event)) and event.kind == "turn_result":
            self.end_turn(name, "" if event.msg.get("stopReason") == "end_turn" else passage.text)
        elif passage and passage.kind not in ("mail", "progress"):
            if passage.kind != "speech":
                turn.steps.append(clip(passage.text, STEP_CHARS))
            self.unshown[name] = turn

    def end_turn(self, name: str, trouble: str) -> None:
        self.unshown.pop(name, None)
        if turn := self._turns.pop(name, None):
            status, said = "failed" if trouble else "completed", report.clip(turn.reader.message)
            self.emit(tool_progress(turn.call_id, status, fenced(trouble), said))

    def show_progress(self) -> None:
        """An update replaces a tool call's whole content, so many events make one."""
        while self.unshown:
            turn = self.unshown.popitem()[1]
            texts = fenced("\n".join(turn.steps)), turn.reader.message[-PROGRESS_CHARS:]
            self.emit(tool_progress(turn.call_id, "in_progress", *texts))
