"""One accepted prompt, and the events of the turn that takes it."""

from acpmux_actors.client.request import ClientRequest
from acpmux_actors.client.results import Event, PromptAnswer, Receipt


def reply_text(event: Event) -> str:
    """What the agent says in this event, if anything."""
    if event.kind != "session_update" or event.msg.get("sessionUpdate") != "agent_message_chunk":
        return ""
    content = event.msg.get("content")
    text = content.get("text") if isinstance(content, dict) else None
    return text if isinstance(text, str) else ""


class Exchange:
    def __init__(self, receipt: Receipt, answer: ClientRequest[PromptAnswer], cursor: int) -> None:
        self.receipt = receipt
        self.answer = answer
        self.cursor = cursor  # the last event of the session's log that is dealt with
        self.ended = False
        self._turn_id: str | None = None
        self._reply: list[str] = []
        self._broken_off = False  # by a tool call, so the next words start a line

    @property
    def text(self) -> str:
        return "".join(self._reply)

    def take(self, event: Event) -> str | None:
        """Reads the next event. Returns what it adds to `text`, or None if it is not of the turn."""
        if event.session_id != self.receipt.session_id or event.seq <= self.cursor:
            return None
        self.cursor = event.seq
        kind, msg = event.kind, event.msg
        if kind in ("user_message", "steer_withdrawn") and msg["promptId"] == self.receipt.prompt_id:
            self._turn_id = msg["turnId"] if kind == "user_message" else None
            self.ended = False
            self._reply.clear()
            return None
        if self._turn_id is None or self.ended:
            return None
        self.ended = kind == "turn_result"
        self._broken_off |= msg.get("sessionUpdate") == "tool_call"
        if said := reply_text(event):
            if self._broken_off and self._reply and "\n" not in (self._reply[-1][-1], said[0]):
                said = "\n" + said
            self._broken_off = False
            self._reply.append(said)
        return said
