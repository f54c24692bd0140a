"""What a parent is told about a child."""

import json

from acpmux_actors.core.limits import REPORT_CHARS
from acpmux_actors.core.turn import Ending
from acpmux_actors.core.work import Changes


def clip(text: str, note: str = "") -> str:
    if len(text) <= REPORT_CHARS:
        return text
    half = REPORT_CHARS // 2
    return f"{text[:half]}\n[{len(text) - REPORT_CHARS:,} characters left out{note}]\n{text[-half:]}"


def quoted(text: str, most: int = 2_000) -> str:
    """An agent's words on one line, where they cannot pass for acpmux's."""
    return json.dumps(text if len(text) <= most else f"{text[:most]}...", ensure_ascii=False)


def of_changes(branch: str, changes: Changes) -> str:
    commits = f"{changes.commits} commit{'s' * (changes.commits != 1)}, +{changes.added} -{changes.removed}"
    count, files = changes.uncommitted_count, quoted(", ".join(changes.uncommitted[:10]))
    return f"Git: branch {branch}, {commits}, " + (
        f"{count} uncommitted: {files}." if count else "none uncommitted."
    )


def duration(ms: int) -> str:
    return f"{round(ms / 60_000)} min" if ms >= 120_000 else f"{ms / 1000:g} s"


def retry_line(delay_ms: int | None) -> str:
    return "No retry follows." if delay_ms is None else f"A retry follows in {duration(delay_ms)}."


def of_turn(name: str, ending: Ending, text: str, notes: list[str], working: list[str]) -> str:
    why = f"Error: {ending.failure.message}" if ending.failure else f"Stop reason: {ending.stop_reason}."
    lines = [f"Turn of {name}: {ending.outcome}. {why}", *notes]
    if working:
        lines.append(f"Its children still at work: {', '.join(working)}.")
    if not text:
        return "\n".join([*lines, "It gave no text."])
    label = "Final text:" if ending.stop_reason == "end_turn" and not ending.failure else "Partial text:"
    return "\n".join([*lines, label, clip(text, "; ReadAgent gives all of it")])
