"""What the person must decide before a session can be created."""

from collections.abc import Sequence
from typing import NamedTuple

from acpmux_actors.client import Refusal, edits
from acpmux_actors.view.text import indent, one_line, some

UNTRUSTED, DIRTY = "project.untrusted", edits.DIRTY
FILES_SHOWN = 20

# By reason: the question, and each answer's key and words.
_QUESTIONS = {
    UNTRUSTED: (
        "{} has settings that run commands unasked. Do you trust it?",
        {"y": "Trust it", "n": "Do not start"},
    ),
    DIRTY: (
        "{} has uncommitted edits. Should a new worktree have them?",
        {"y": "Include them", "h": "Start from HEAD", "n": "Do not start"},
    ),
}


class Consent(NamedTuple):
    reason: str
    directory: str
    files: list[str]
    commands: Sequence[str] = ()  # those that the files name, where acpmux itself runs them

    @classmethod
    def asked_by(cls, refusal: Refusal) -> "Consent | None":
        if refusal.reason not in _QUESTIONS:
            return None
        return cls(
            refusal.reason, refusal.data["directory"], refusal.data["files"], refusal.data.get("commands", ())
        )

    @property
    def question(self) -> str:
        return _QUESTIONS[self.reason][0].format(one_line(self.directory))

    @property
    def answers(self) -> dict[str, str]:
        return _QUESTIONS[self.reason][1]

    @property
    def listing(self) -> str:
        return "\n".join(
            [some(self.files, FILES_SHOWN, "\n"), *(indent(each, "  ") for each in self.commands)]
        )
