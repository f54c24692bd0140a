"""A tree's events as one session's updates. The root speaks for itself, and all else is a tool call."""

from collections.abc import Callable, Iterable

from acpmux_actors.cli.editor import updates
from acpmux_actors.cli.editor.lane import Lane
from acpmux_actors.cli.text.spans import indent, parts
from acpmux_actors.cli.text.summary import how_to_resume
from acpmux_actors.cli.text.transcript import headline, provenance, sender
from acpmux_actors.client import Record
from acpmux_actors.core import report
from acpmux_actors.core.vocabulary import Json
from acpmux_actors.protocol import acp

_TROUBLE = {
    "start_failed": "could not be started. Its mail is kept for the next try.",
    "stalled": "has stalled.",
    "context_lost": "could not restore its conversation, and has only an extract of it.",
}


class View:
    def __init__(self, emit: Callable[[Json], None], top: Record) -> None:
        self._emit = emit
        self.top: str = top.name
        self._lanes: dict[str, Lane] = {}  # by name, while the turn runs
        self._changed: dict[str, Lane] = {}
        self._shown_mail: set[str] = set()
        self._told: set[tuple[str, str]] = set()
        self._expects_pause = False
        self._has_spoken = False  # since the person did; the editor would join more text to that
        self._needs_break = False

    def note_own_mail(self, prompt_id: str) -> None:
        """The editor has shown it already."""
        self._shown_mail.add(prompt_id)
        self._has_spoken = False

    def expect_pause(self) -> None:
        self._expects_pause = True

    def emit(self, update: Json) -> None:
        kind = update["sessionUpdate"]
        if kind == acp.MESSAGE:
            if self._has_spoken and self._needs_break:
                self._emit(updates.agent_text("\n\n"))
            self._has_spoken, self._needs_break = True, False
        elif kind == "user_message_chunk":
            self._has_spoken = False
        self._emit(update)

    def notice(self, words: str, cause: str = "") -> None:
        """acpmux's own words, as a paragraph of the thread: every editor shows that."""
        self._needs_break = True
        # Indented, since a fence would close one that the root has left open, and turn the cause into markup.
        self.emit(updates.agent_text(f"**acpmux:** {words}\n\n{indent(cause, '    ')}".strip()))
        self._needs_break = True

    def show(self, name: str, event: Record) -> None:
        if name == self.top:
            self._show_top(event)
        else:
            self._show_descendant(name, event)
        kind, msg = event["kind"], event["msg"]
        if kind in _TROUBLE:
            self.notice(f"`{name}` {_TROUBLE[kind]}", msg.text)
        elif kind == "offered":
            self.notice(f"`{name}` offers side work. Answer it with `acpmux offers`.", msg.title)

    def _show_top(self, event: Record) -> None:
        match event["kind"]:
            case "session_update":
                self.emit(event["msg"])
            case "user_message":
                self._show_mail(event)
            case "turn_started":
                self._needs_break = True
            case "turn_result" if event["msg"].outcome == "errored":
                self.notice(f"The turn of `{self.top}` failed.", _trouble(event))

    def _show_mail(self, event: Record) -> None:
        msg, source = event["msg"], provenance(event)
        if msg.prompt_id in self._shown_mail:
            return
        self._shown_mail.add(msg.prompt_id)
        if not source:
            for block in msg.get("blocks") or [updates.text_block(msg.text)]:
                self.emit(
                    {"sessionUpdate": "user_message_chunk", "messageId": msg.prompt_id, "content": block}
                )
        elif source.kind != "lane_report":  # the child's own tool call says the same
            title = f"Mail from {sender(source)}"
            self.emit(updates.tool_call(f"mail {msg.prompt_id}", title, "completed", report.clip(msg.text)))

    def review(self, members: Iterable[Record]) -> None:
        """Tells each pause and failure once. One act pauses a whole tree, and the editor's own is no news."""
        paused = {member["name"]: member["paused"] for member in members}
        current = {}
        for member in members:
            name = member["name"]
            if member["paused"] and member["paused"] != paused.get(member["parent"]):
                current[name, member["paused"]] = f"`{name}` is paused. {how_to_resume(member)}"
            elif member.get("failure") and name != self.top:
                current[name, member["failure"]] = f"`{name}` failed."
        for (name, cause), words in current.items():
            if (name, cause) in self._told:
                continue
            if name == self.top and self._expects_pause:
                self._expects_pause = False
            else:
                self.notice(words, cause)
        self._told = set(current)

    def _show_descendant(self, name: str, event: Record) -> None:
        lane = self._lanes.get(name)
        if not lane:
            if event["kind"] == "user_message":
                lane = self._lanes[name] = Lane(name, event["msg"])
                self.emit(lane.start())
        elif event["kind"] == "turn_result":
            self._end_lane(name, _trouble(event))
        elif lane.take(event):
            self._changed[name] = lane

    def _end_lane(self, name: str, trouble: str) -> None:
        self._changed.pop(name, None)
        self.emit(self._lanes.pop(name).end(trouble))

    def forget(self, name: str) -> None:
        if name in self._lanes:
            self._end_lane(name, "the session was removed")

    @property
    def has_progress(self) -> bool:
        return bool(self._changed)

    def show_progress(self) -> None:
        """An update replaces a tool call's whole content, so many events make one."""
        while self._changed:
            self.emit(self._changed.popitem()[1].progress())


def _trouble(result: Record) -> str:
    """What is wrong with how a turn ended, if anything."""
    if result["msg"].get("stopReason") == "end_turn":
        return ""
    return parts(headline(result) or "")[0]
