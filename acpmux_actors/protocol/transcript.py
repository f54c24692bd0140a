"""What a session remembers of the agent's output. It is rebuilt from the log when the session loads."""

from acpmux_actors.core.vocabulary import Json
from acpmux_actors.protocol.acp import Update

LINE_CHARS = 200


class Transcript:
    def __init__(self) -> None:
        self.tool_calls: dict[str, Json] = {}  # those not finished, with their updates merged in
        self._pieces: list[str] = []
        self._head = self._tail = ""
        self._is_broken_off = True

    @property
    def text(self) -> str:
        """The latest message: a tool call ends one, and the next text begins another."""
        return "".join(self._pieces)

    @property
    def open_text(self) -> str:
        """The same, if no tool call has ended it."""
        return "" if self._is_broken_off else self.text

    @property
    def last_line(self) -> str:
        return self._tail.rstrip().rpartition("\n")[2][:LINE_CHARS]

    @property
    def first_line(self) -> str:
        """A title or a code fence says little, so it is passed over."""
        for line in map(str.strip, self._head.split("\n")):
            if line and not line.startswith(("#", "```")):
                return line[:LINE_CHARS]
        return ""

    def add(self, update: Update) -> bool:
        """Returns whether the update begins a new message."""
        if update.kind in ("tool_call", "tool_call_update"):
            self._add_tool_call(update)
        begins = self._is_broken_off and bool(update.text.strip())
        if begins:
            self._pieces, self._head, self._tail, self._is_broken_off = [], "", "", False
        if update.text and not self._is_broken_off:
            self._pieces.append(update.text)
            self._head += update.text[: 4 * LINE_CHARS - len(self._head)]
            self._tail = (self._tail + update.text[-4 * LINE_CHARS :])[-4 * LINE_CHARS :]
        return begins

    def _add_tool_call(self, update: Update) -> None:
        self._is_broken_off |= update.kind == "tool_call"
        call_id = str(update.fields.get("toolCallId"))
        if is_finished(update):
            self.tool_calls.pop(call_id, None)
        else:
            self.tool_calls[call_id] = self.whole(update.fields)

    def whole(self, tool_call: Json) -> Json:
        """A tool call with the fields that earlier updates gave, which later ones may leave out."""
        earlier = self.tool_calls.get(str(tool_call.get("toolCallId")), {})
        merged = earlier | {name: value for name, value in tool_call.items() if value is not None}
        if isinstance(earlier.get("_meta"), dict) and isinstance(tool_call.get("_meta"), dict):
            merged["_meta"] = earlier["_meta"] | tool_call["_meta"]
        merged.pop("sessionUpdate", None)
        return merged


def is_finished(update: Update) -> bool:
    return update.fields.get("status") in ("completed", "failed")
