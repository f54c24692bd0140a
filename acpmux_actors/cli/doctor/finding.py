"""The outcome of one check."""

from typing import Any, Literal, NamedTuple


class Finding(NamedTuple):
    subject: str
    status: Literal["ok", "note", "problem"]
    detail: str
    remedy: str | None = None
    facts: dict[str, Any] | None = None  # for scripts

    def to_json(self) -> dict[str, Any]:
        fields = self._asdict()
        facts = fields.pop("facts") or {}
        return fields | facts
