"""Mail as a model sees it, read back out of the blocks that `core.digest` wrote."""

import json
import re
from typing import Literal, NamedTuple

from acpmux_actors.harness.agent.machine import Json

Route = Literal["prompt", "steer", "attached"]

_OPENING = re.compile(r'\[acpmux mail\] [^\n"]*"(--[0-9a-f]+)"')
_HEADER = re.compile(r'(.+?) from (?:(".*") \(not the person\)|[^,]+), \S+Z(, possible repeat)?')
_REPORT = re.compile(r"^Turn of \S+: (\w+)\. (?:Stop reason: (\w+))?", re.MULTILINE)
_REPORTED_TEXT = re.compile(r"\n(?:Final|Partial) text:\n(.*)", re.DOTALL)
_ATTACHED = "[acpmux] The person sent this"
_PERSON_REPEAT = "[acpmux] The person's message above is a possible repeat"
_NOTICE = "Turn cap reached ("


class ReceivedMail(NamedTuple):
    """`kind` is "person", "notice" (of the turn cap), or the label in the header: "message", "report",
    "outside message", "announcement", "offer result", "auto-resume", "refusal",
    "earlier conversation", "landing notice" or "task summary"."""

    kind: str
    sender: str | None
    body: str  # all of it
    via: Route
    turn: int  # the number of the turn that it came in
    possible_repeat: bool = False

    @property
    def from_person(self) -> bool:
        return self.kind == "person"

    @property
    def text(self) -> str:
        """Of a turn's report, what the agent said. Otherwise the body."""
        if not self.outcome:
            return self.body
        return found[1] if (found := _REPORTED_TEXT.search(self.body)) else ""

    @property
    def outcome(self) -> str | None:
        """How the turn ended, if this is a turn's report."""
        return self._reported(1)

    @property
    def stop_reason(self) -> str | None:
        return self._reported(2)

    def _reported(self, group: int) -> str | None:
        search = {"report": _REPORT.match, "offer result": _REPORT.search}.get(self.kind)
        return found[group] if search and (found := search(self.body)) else None


def read_mail(blocks: list[Json], via: Route, turn: int) -> list[ReceivedMail]:
    """Nothing marks where one of the person's steers ends, so there each text block counts as one."""
    mails: list[ReceivedMail] = []
    continues = False  # whether the next block belongs to the person's last mail
    for block in blocks:
        is_text = block["type"] == "text"
        text = block["text"] if is_text else f"[{block['type']}]"
        if block is blocks[-1] and via != "prompt" and text.startswith(_NOTICE):
            mails.append(ReceivedMail("notice", None, text, via, turn))
        elif opening := _OPENING.match(text):
            mails += _read_digest(text, opening[1], via, turn)
        elif text.startswith(_ATTACHED):
            continues = False
        elif mails and text.startswith(_PERSON_REPEAT):
            mails[-1] = mails[-1]._replace(possible_repeat=True)
        elif continues and not (via == "steer" and is_text):
            mails[-1] = mails[-1]._replace(body=f"{mails[-1].body}\n{text}")
        else:
            mails.append(ReceivedMail("person", None, text, via, turn))
            continues = True
    return mails


def _read_digest(text: str, boundary: str, via: Route, turn: int) -> list[ReceivedMail]:
    mails = []
    for part in text.split(f"\n{boundary} ")[1:-1]:
        header, _, body = part.partition("\n")
        if not (found := _HEADER.fullmatch(header)):
            raise ValueError(f"Not a mail header: {header!r}")
        mails.append(
            ReceivedMail(found[1], found[2] and json.loads(found[2]), body, via, turn, bool(found[3]))
        )
    return mails
