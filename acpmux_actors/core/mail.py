"""Mail: any input to a session."""

import re
from typing import Any

from msgspec import Struct, field, json

from acpmux_actors.core.names import root_of
from acpmux_actors.core.vocabulary import Json, Outcome, ProvenanceKind

AGENT_KINDS = frozenset({"subsession_message", "agent_message", "lane_report", "tasks"})
_COMMAND = re.compile(r"/[\w:-]+(\s|$)")


class Provenance(Struct, rename="camel", omit_defaults=True, frozen=True):
    """Where mail is from. Only the daemon sets it, and the person's mail has none."""

    kind: ProvenanceKind
    sender: str | None = field(default=None, name="from")
    turn_id: str | None = None
    cap_ms: int | None = None
    outcome: Outcome | None = None

    @classmethod
    def of_message(cls, sender: str, recipient: str) -> "Provenance":
        return cls("subsession_message" if root_of(sender) == root_of(recipient) else "agent_message", sender)


class Asker(Struct, frozen=True, array_like=True):
    """Whoever waits for an answer: a client's request, or a tool call of `session`."""

    ticket: str
    session: str | None = None


class Mail(Struct, omit_defaults=True, kw_only=True):
    prompt_id: str
    blocks: list[Json] = []
    size: int = 0
    provenance: Provenance | None = None
    wake: bool = True
    steer: bool = False
    interrupt: bool = False
    steer_only: Asker | None = None  # who gets the receipt once the agent takes it, or else a refusal
    goes_first: bool = False  # daemon mail that a full digest must not crowd out
    rule: int | None = None  # the announcement that it carries

    # Set by the session that accepts it.
    id: int = 0
    at: int = 0
    order: int = 0  # rises across all sessions
    send_now: bool = False  # the person has asked for that
    due_in: int = 0  # the number of the turn that it may steer into
    declined_in: int = 0  # the number of a turn that turned it down
    instalment: int | None = field(default=None, name="wave")  # of the running turn, while it is in that
    possible_repeat: bool = False

    @classmethod
    def of_text(cls, prompt_id: str, text: str, provenance: Provenance | None, **options: Any) -> "Mail":
        blocks = [text_block(text)]
        return cls(
            prompt_id=prompt_id, blocks=blocks, size=len(text.encode()), provenance=provenance, **options
        )

    @property
    def from_person(self) -> bool:
        return self.provenance is None

    @property
    def is_command(self) -> bool:
        """A slash command. The agent would take all else in its prompt for arguments, or drop it."""
        return not self.provenance and bool(self.blocks and _COMMAND.match(str(self.blocks[0].get("text"))))

    @property
    def kind(self) -> ProvenanceKind | None:
        return self.provenance.kind if self.provenance else None

    @property
    def from_agent(self) -> bool:
        return self.provenance is not None and self.provenance.kind in AGENT_KINDS

    @property
    def is_message(self) -> bool:
        """Agent mail that an agent chose to send, unlike a report."""
        return self.kind in ("subsession_message", "agent_message")

    @property
    def sender(self) -> str | None:
        return self.provenance.sender if self.provenance else None

    @property
    def jumps_the_queue(self) -> bool:
        return self.interrupt or self.send_now or self.goes_first

    @property
    def text(self) -> str:
        return text_of(self.blocks)


class PromptResult(Struct, omit_defaults=True, frozen=True):
    """How the turn that took some mail ended. A repeated promptId answers with this."""

    turn_id: str | None = None
    stop_reason: str = "cancelled"
    error: str | None = None
    reason: str = "turn.failed"


def text_block(text: str) -> Json:
    return {"type": "text", "text": text}


def size_of(blocks: list[Json]) -> int:
    size = 0
    for block in blocks:
        is_plain = len(block) == 2 and block["type"] == "text"
        size += len(block["text"].encode() if is_plain else json.encode(block))
    return size


def text_of(blocks: list[Json]) -> str:
    return "\n".join(block["text"] if block["type"] == "text" else f"[{block['type']}]" for block in blocks)
