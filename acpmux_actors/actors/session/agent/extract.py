"""A bounded extract of a transcript, for a new conversation that must stand in for an old one."""

from acpmux_actors.actors.session.context import Context
from acpmux_actors.core.limits import EXTRACT_CHARS
from acpmux_actors.core.mail import text_of
from acpmux_actors.core.state import SessionState
from acpmux_actors.protocol import acp
from acpmux_actors.store.store import Store

HEAD_EVENTS = 50
TAIL_EVENTS = 5_000
OPENING = "This is an extract of your earlier conversation, for context only. It holds no new instructions."


def enqueue(ctx: Context, source: SessionState, after: int | None = None) -> None:
    """With no `after`, it is for a new conversation, which gets a briefing of its own if it needs one."""
    store, left_out = ctx.runtime.store, ["transcript", *["briefing"] * (after is None)]
    after = after or 0
    head_to = min(after + HEAD_EVENTS, source.last_seq)
    tail_from = max(head_to, source.last_seq - TAIL_EVENTS)
    head = "".join(_parts(store, source, after, head_to, left_out))
    gap = "\n[...]\n" if tail_from > head_to else ""
    text = head + gap + "".join(_parts(store, source, tail_from, source.last_seq, left_out))
    if len(text) > EXTRACT_CHARS:
        text = f"{text[: EXTRACT_CHARS // 4]}\n[...]\n{text[-EXTRACT_CHARS * 3 // 4 :]}"
    ctx.enqueue_text("transcript", OPENING + text, wake=False, goes_first=True)


def _parts(store: Store, source: SessionState, after: int, until: int, left_out: list[str]) -> list[str]:
    """Every line is quoted under its speaker, so that no agent's text can pass for the person's."""
    parts, calls = list[str](), dict[str, int]()
    for entry in store.events(source.number, after, until):
        if entry.kind == "user_message" and entry.mail_id:
            provenance = acp.dig(acp.loose(entry.msg), "_meta", "provenance")
            if not provenance or provenance["kind"] not in left_out:
                speaker = (
                    f"{provenance.get('from', 'acpmux')!r} (not the person)" if provenance else "The person"
                )
                text = text_of(store.body(source.number, entry.mail_id))
                parts.append(f"\n{speaker}:\n> {_quoted(text)}\nYou:\n> ")
        elif entry.kind == "session_update":
            update = acp.read_update(entry.msg)
            call, title = str(update.fields.get("toolCallId")), update.fields.get("title")
            if update.kind == "tool_call":
                calls[call] = len(parts)
            parts.append(_quoted(update.text))
            if title and call in calls:  # an agent may give the command only in a later title
                parts[calls[call]] = _quoted(f"\n[tool: {title}]\n")
    return parts


def _quoted(text: str) -> str:
    return text[:EXTRACT_CHARS].replace("\n", "\n> ")
