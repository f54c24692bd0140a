"""One tool call from its start to its end: what it ran, how that went, and what it printed or changed."""

import json
import re
from typing import Any, Literal, NamedTuple

from acpmux_actors.view import tool_calls
from acpmux_actors.view.text import clip, duration, harmless, one_line
from acpmux_actors.view.tool_calls import Row, within

RunState = Literal["running", "asking", "done", "failed", "denied", "unfinished"]

LONGEST_ROW = 400  # characters, while folded
NOTABLE_MS = 2000
_SIGNS: dict[RunState, Row] = {
    "running": ("●", "green"),
    "asking": ("▲", "yellow"),
    "done": ("•", "dim"),
    "failed": ("✗", "red"),
    "denied": ("✗", "yellow"),
    "unfinished": ("○", "yellow"),
}
_DECIDERS = {"person": "you", "rule": "a rule", "policy": "the policy"}
_BARE_TITLES = ("read", "edit", "write", "edit files", "editing files")
_COLOURS = re.compile(r"\x1b\[[0-9;]*[mK]")


class Excerpt(NamedTuple):
    head: list[Row]
    hidden: int  # rows, between the two
    tail: list[Row]


def excerpt(rows: list[Row], head: int, tail: int) -> Excerpt:
    hidden = len(rows) - head - tail
    if hidden <= (2 if head or tail else 0):  # saying so would take as much room
        head, hidden = len(rows), 0
    first, last = (
        [(clip(text, LONGEST_ROW), style) for text, style in part]
        for part in (rows[:head], rows[head + hidden :])
    )
    return Excerpt(first, hidden, last)


class ToolRun:
    """All its text is harmless. Paths in `cwd` are given from there."""

    def __init__(self, at: int, cwd: str = "") -> None:
        self.state: RunState = "running"
        self.started_at = at  # or when it was allowed
        self.ended_at: int | None = None
        self.exit_code: int | None = None
        self.is_named = False  # an agent may open a call before its model has written the arguments
        self.call: dict[str, Any] = {}  # the latest of each field that says what it is
        self._cwd = cwd
        self._command: str | None = None
        self._directory: str | None = None  # of the command, if that is not the session's
        self._decider = ""
        self._output: list[str] = []
        self._diffs: list[dict[str, Any]] = []

    def take(self, update: dict[str, Any], at: int) -> None:
        status, is_first = update.get("status"), update.get("sessionUpdate") == "tool_call"
        is_last = status in ("completed", "failed")
        self._describe(update)
        self.is_named |= is_last or (status != "pending" if is_first else "title" in self.call)
        if isinstance(piece := within(update, "_meta", "terminal_output_delta", "data"), str):  # Codex
            self._output.append(piece)
            self.is_named = True  # also if its start is not among the events that are read
        elif (is_last or (status == "in_progress" and not is_first)) and (whole := _output_of(update)):
            self._output = [whole]
        if is_last:
            self.exit_code, self.ended_at = _exit_code_of(update), at
            if self.state != "denied":  # OpenCode calls a command completed whatever its exit code
                self.state = "failed" if status == "failed" or self.exit_code else "done"

    def ask(self, tool_call: dict[str, Any], command: str | None, directory: str | None) -> None:
        self._describe(tool_call)
        self._directory = directory
        self.state, self.is_named, self._command = "asking", True, command

    def decide(self, by: str, is_allowed: bool, at: int) -> None:
        if self.state == "asking":
            self._decider, self.started_at = _DECIDERS.get(by, ""), at
            self.state = "running" if is_allowed else "denied" if self._decider else "unfinished"

    def abandon(self, at: int) -> None:
        """Its turn is over."""
        self.state, self.ended_at = "denied" if self.state == "denied" else "unfinished", at

    def _describe(self, update: dict[str, Any]) -> None:
        fields = "toolCallId", "title", "kind", "rawInput", "locations"
        self.call |= {name: update[name] for name in fields if update.get(name)}
        # Some agents give one edit twice: with the lines around it, and bare.
        self._diffs = max(tool_calls.diffs(update), self._diffs, key=_size)

    @property
    def command(self) -> str:
        return self._command or tool_calls.command(self.call)

    @property
    def label(self) -> str:
        if command := self.command:
            return clip(one_line(command), tool_calls.LONGEST_SUBJECT)
        title = tool_calls.label(self.call) if self.call.keys() & {"title", "kind"} else "an earlier call"
        paths = [one_line(path) for path in tool_calls.paths(self.call)]
        if paths and (title.lower() in _BARE_TITLES or paths[0].endswith(title)):
            title = f"{one_line(self.call.get('kind') or 'use').capitalize()} {', '.join(paths)}"
        return clip(self._from_cwd(title), tool_calls.LONGEST_SUBJECT)

    def _from_cwd(self, text: str) -> str:
        if not self._cwd or self._cwd not in text:
            return text
        return re.sub(rf"(?<![^\s'\"]){re.escape(self._cwd)}/", "", text)

    @property
    def sign(self) -> Row:
        return _SIGNS[self.state]

    @property
    def outcome(self) -> str:
        """Empty for a call that simply worked."""
        match self.state:
            case "failed":
                return f"exit {self.exit_code}" if self.exit_code else "failed"
            case "denied":
                return f"denied by {self._decider}"
            case "asking":
                return "asks permission"
        return "" if self.state == "done" else self.state

    @property
    def remarks(self) -> list[str]:
        took = (self.ended_at or self.started_at) - self.started_at
        is_allowed = self._decider == "you" and self.state != "denied"
        return [duration(took)] * (took >= NOTABLE_MS) + ["allowed by you"] * is_allowed

    @property
    def may_have_failed(self) -> bool:
        return _is_outcome_untold(self.call) or self.state in ("failed", "denied", "unfinished")

    @property
    def output(self) -> list[str]:
        if not self._output:
            return []
        text = _COLOURS.sub("", "".join(self._output)).replace("\r\n", "\n").replace("\r", "\n")
        return [line.rstrip() for line in harmless(text).rstrip().split("\n")] if text.strip() else []

    def rows(self) -> list[Row]:
        """What the label lacks of its command or arguments, then the whole diff or output."""
        rows: list[Row] = []
        if (command := harmless(self.command).strip()) and command != self.label:
            rows += [(line, "bold") for line in f"$ {command}".split("\n")]
        if self._directory:
            rows.append((f"in {one_line(self._directory)}", "yellow"))
        edits, given = self._edits(), self.call.get("rawInput")
        if given and not (command or edits or tool_calls.paths(self.call) or tool_calls.ours(self.call)):
            rows.append((harmless(json.dumps(given, ensure_ascii=False)), "bold"))
        for diff in edits:
            if (path := self._from_cwd(one_line(diff.get("path")))) not in self.label:
                rows.append((path, "bold"))
            # Its line numbers are left out, since an agent may give only a piece of the file.
            changes = [("⋮", "dim") if row[0][0] == "@" else row for row in tool_calls.diff_rows(diff)]
            rows += [(harmless(text), style) for text, style in changes[1:]]
        if self.state == "failed" or not (edits or self.state == "denied"):
            rows += [(line, "quoted") for line in self.output]
        return rows

    def _edits(self) -> list[dict[str, Any]]:
        written = within(self.call, "rawInput", "content")
        if not self._diffs and self.call.get("kind") == "edit" and isinstance(written, str):  # OpenCode
            return [{"path": path, "newText": written} for path in tool_calls.paths(self.call)[:1]]
        return self._diffs

    def excerpt(self) -> Excerpt:
        """Of `rows`. A failure keeps the most, and what an agent only read keeps nothing."""
        rows = self.rows()
        if self.state == "asking" or not rows:
            return Excerpt(rows, 0, [])
        if self.state == "failed":
            return excerpt(rows, 4, 16)
        if self._edits():
            return excerpt(rows, 12, 0)
        if tool_calls.ours(self.call):  # which answers with a receipt
            return Excerpt([], 0, [])
        return (
            excerpt(rows, 1, 4) if self.command or self.call.get("kind") == "execute" else excerpt(rows, 0, 0)
        )


def has_succeeded(last_update: dict[str, Any]) -> bool:
    """For a call that nobody has denied."""
    is_completed = last_update.get("status") == "completed"
    return is_completed and not (_exit_code_of(last_update) or _is_outcome_untold(last_update))


def _is_outcome_untold(call: dict[str, Any]) -> bool:
    """Gemini never says how a command ended."""
    return str(call.get("toolCallId")).startswith("run_shell_command")


def _size(diffs: list[dict[str, Any]]) -> int:
    return sum(1 + len(str(diff.get("oldText") or "")) for diff in diffs)


def _output_of(update: dict[str, Any]) -> str:
    """Claude's `content` is its `rawOutput` in a code fence."""
    if isinstance(raw := update.get("rawOutput"), str):
        return raw
    texts = [within(item, "content", "text") for item in tool_calls.objects(update.get("content"))]
    texts = texts or [item.get("text") for item in tool_calls.objects(within(raw, "result", "content"))]
    texts = texts or [within(raw, "error", "message")]
    return "\n".join(text for text in texts if isinstance(text, str))


def _exit_code_of(update: dict[str, Any]) -> int | None:
    if "_meta" not in update and "rawOutput" not in update:
        return None
    places = (
        ("_meta", "terminal_exit", "exit_code"),  # Codex, as is the next
        ("rawOutput", "exit_code"),
        ("rawOutput", "metadata", "exit"),  # OpenCode
    )
    return next((code for place in places if isinstance(code := within(update, *place), int)), None)
