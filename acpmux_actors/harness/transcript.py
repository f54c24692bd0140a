"""A journal as lines for people."""

import json
from collections.abc import Sequence

from acpmux_actors.core.vocabulary import Json

TEXT_CHARS = 160

_WORDING = {
    "started": "process starts",
    "opened": "{method}",
    "chose": "{key} is now {value}",
    "turn_started": "turn {turn} starts",
    "steer": "answers a steer: {outcome}",
    "cancel": "is told to cancel",
    "call": "calls {tool} {arguments}",
    "asked": "asks permission: {title}",
    "answered": "is answered: {option}",
    "note": "notes {value}",
    "exit": "exits with code {code}",
    "process_ended": "process {outcome}",
    "request": "{text}",
    "fault": "*** {text}",
}


def transcript(journal: Sequence[Json], last: int | None = None) -> str:
    shown = journal[-last:] if last else journal
    width = max((len(entry["name"] or "") for entry in shown), default=0)
    lines = [f"({len(journal) - len(shown):,} earlier lines)"] if len(shown) < len(journal) else []
    for entry in shown:
        lines.append(
            f"{_clock(entry['at'] - journal[0]['at'])}  {entry['name'] or '':{width}}  {_words(entry)}"
        )
    return "\n".join(lines)


def _clock(ms: int) -> str:
    ms = max(ms, 0)
    return f"{ms // 3_600_000:2}:{ms // 60_000 % 60:02}:{ms % 60_000 / 1000:06.3f}"


def _words(entry: Json) -> str:
    match entry["event"]:
        case "mail" | "briefing":
            sender = f" from {_brief(entry['sender'])}" if entry["sender"] else ""
            labels = entry["via"] + (", possible repeat" if entry["possible_repeat"] else "")
            kind = "the person's mail" if entry["kind"] == "person" else entry["kind"]
            return f"gets {kind}{sender} ({labels}): {_brief(entry['body'])}"
        case "result":
            return f"{entry['tool']} -> {_brief(entry['error'] or entry['result'])}"
        case "turn_ended":
            ending = (
                f"fails ({_brief(entry['error'])})" if entry["error"] else f"ends ({entry['stop_reason']})"
            )
            return f"turn {entry['turn']} {ending}: {_brief(entry['said'])}".removesuffix(": ")
        case "script_failed" | "daemon_failed" as event:
            return f"*** {event.replace('_', ' ')}\n{entry['text']}"
        case event:
            return _WORDING[event].format_map({key: _brief(value) for key, value in entry.items()})


def _brief(value: object) -> str:
    """One line, with nothing that a terminal would obey."""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=repr)
    clipped = text if len(text) <= TEXT_CHARS else text[:TEXT_CHARS] + "..."
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in clipped)
