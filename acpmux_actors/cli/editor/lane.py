"""One turn of a descendant, as one tool call."""

from collections import deque

from acpmux_actors.cli.editor import updates
from acpmux_actors.cli.text.spans import clip, one_line, parts
from acpmux_actors.cli.text.transcript import headline
from acpmux_actors.client import Record
from acpmux_actors.client.exchange import reply_text
from acpmux_actors.core import report
from acpmux_actors.core.vocabulary import Json
from acpmux_actors.protocol.acp import Update
from acpmux_actors.protocol.transcript import Transcript

TASK_CHARS = 80
STEP_CHARS = 200
STEPS = 6
PROGRESS_CHARS = 2_000


class Lane:
    def __init__(self, name: str, first_mail: Record) -> None:
        self._id = f"{name} {first_mail.turn_id}"
        self._title = f"{name}: {clip(one_line(first_mail.get('text', '')[: 4 * TASK_CHARS]), TASK_CHARS)}"
        self._steps: deque[str] = deque(maxlen=STEPS)
        self._transcript = Transcript()

    def take(self, event: Record) -> bool:
        """Returns whether there is more to show."""
        text = reply_text(event)
        if event["kind"] == "session_update":
            self._transcript.add(Update(event["msg"]["sessionUpdate"], b"", text, event["msg"]))
        if step := headline(event):
            self._steps.append(clip(parts(step)[0], STEP_CHARS))
        return bool(text or step)

    def start(self) -> Json:
        return updates.tool_call(self._id, self._title, "in_progress")

    def progress(self) -> Json:
        steps = updates.fenced("\n".join(self._steps))
        return updates.tool_progress(self._id, "in_progress", steps, self._transcript.text[-PROGRESS_CHARS:])

    def end(self, trouble: str) -> Json:
        text = report.clip(self._transcript.text)
        return updates.tool_progress(
            self._id, "failed" if trouble else "completed", updates.fenced(trouble), text
        )
