"""One accepted prompt, and the events of the turn that takes it."""

from acpmux_actors.client.channel import Request
from acpmux_actors.client.record import Record


def reply_text(event: Record) -> str:
    """What the agent says in this event, if anything."""
    if event["kind"] != "session_update" or event["msg"].get("sessionUpdate") != "agent_message_chunk":
        return ""
    content = event["msg"].get("content")
    text = content.get("text") if isinstance(content, dict) else None
    return text if isinstance(text, str) else ""


class Exchange:
    def __init__(self, receipt: Record, answer: Request, cursor: int) -> None:
        self.receipt = receipt
        self.answer = answer
        self.cursor = cursor  # the last event of the session's log that is dealt with
        self.ended = False
        self._turn_id: str | None = None
        self._reply: list[str] = []

    @property
    def text(self) -> str:
        return "".join(self._reply)

    def take(self, event: Record) -> bool:
        """Reads the next event, and says whether it belongs to the turn."""
        if event["sessionId"] != self.receipt["sessionId"] or event["seq"] <= self.cursor:
            return False
        self.cursor = event["seq"]
        kind, msg = event["kind"], event["msg"]
        if kind in ("user_message", "steer_withdrawn") and msg["promptId"] == self.receipt["promptId"]:
            self._turn_id = msg["turnId"] if kind == "user_message" else None
            self.ended = False
            self._reply.clear()
            return False
        if self._turn_id is None or self.ended:
            return False
        self._reply.append(reply_text(event))
        self.ended = kind == "turn_result"
        return True
