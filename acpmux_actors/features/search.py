"""`search`. There is no index for a turn to keep up: each call looks through a little more of the logs."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from itertools import accumulate
from typing import Annotated, Literal

from msgspec import Meta

from acpmux_actors.actors.operations import Call, operation
from acpmux_actors.core.limits import MIB
from acpmux_actors.core.vocabulary import LARGEST, Count, Json
from acpmux_actors.protocol import acp, jsonrpc, wire
from acpmux_actors.protocol.events import KINDS, Entry
from acpmux_actors.store import stretches
from acpmux_actors.store.database import pack
from acpmux_actors.store.store import Store
from acpmux_actors.store.stretches import Stretch

# One call's share of work, which is some tens of milliseconds.
CALL_BYTES = 4 * MIB
CALL_SESSIONS = 250
DECODING_COST = 8  # times that of looking through the same bytes
CONTEXT_CHARS = 80

Where = Literal["prompt", "reply", "command", "output"]

_TOOL_NEWS = "tool_call", "tool_call_update"
_TEXTS = re.compile(rb'xt(?<="text)": ?"([^"\\]*+(?:\\.[^"\\]*+)*+)')  # from a rare letter, for speed
_PIECES = re.compile(rb'"terminal_output_delta": ?\{"data": ?"([^"\\]*+(?:\\.[^"\\]*+)*+)')
_COLOURS = re.compile(r"\x1b\[[0-9;]*[mK]")  # which a transcript leaves out too
_STORED_COLOURS = re.compile(rb"\\u001b\[[0-9;]*[mk]")
_FRAMING = [  # of stored events, which is nobody's words
    *(b"\x93" + pack(kind) for kind in KINDS),
    *(f'"sessionupdate":"{kind}"'.encode() for kind in (acp.MESSAGE, acp.THOUGHT, *_TOOL_NEWS)),
    b'"content":{"type":"text",',
]
_ODD_ESCAPE = re.compile(rb"\\(?:u(?!00[01])|/)")  # which some agents write where we would not
_NOT_WORDS = ("type", "data", "blob", "mimeType")
_REPEATS = ("transcript", "briefing")


class Search(wire.Sessions, kw_only=True):
    """Case is ignored. Call it again with the result's `next` as `cursor`, until that is null."""

    text: Annotated[str, Meta(min_length=1, max_length=200)]
    cursor: tuple[Count, Count] | None = None


class Match(wire.Open):
    session_id: str
    name: str
    seq: int
    at: int
    where: Where
    before: str  # this and `after` are from the same line
    text: str
    after: str


class Matches(wire.Open):
    matches: list[Match]  # the newest session first, and in each the newest first
    next: tuple[int, int] | None


@operation("_acpmux/search", who="anyone")
def search(call: Call, params: Search) -> Matches:
    top = call.find(params.session_id).name if params.session_id else None
    (at_most, until), wanted = params.cursor or (LARGEST, LARGEST), Wanted(params.text)
    sessions, room = call.store.newest(top, at_most, CALL_SESSIONS), CALL_BYTES
    matches: list[Match] = []
    for number, session_id, name in (each for each in sessions if call.may_reach(each[2])):
        start, seen = until if number == at_most else None, set()
        for stretch in stretches.newest_first(call.store, number, start, wanted.overlap):
            room -= len(stretch.data)
            if wanted.may_be_in(stretch.data):
                room -= len(stretch.data) * DECODING_COST
                in_order = sorted(wanted.find(call.store, number, stretch), key=lambda each: each[0].seq)
                for entry, where, part, found in reversed(in_order):
                    if (where, part) not in seen:  # each update of a tool call may repeat the last
                        seen.add((where, part))
                        matches.append(Match(session_id, name, entry.seq, entry.at, where, *_around(found)))
            if room <= 0:
                return Matches(matches, (number, stretch.after))
    return Matches(matches, (sessions[-1][0], 0) if len(sessions) == CALL_SESSIONS else None)


Chunks = list[tuple[Entry, str]]
Found = tuple[Entry, Where, object, re.Match[str]]  # the third tells one message or tool call from another


class Wanted:
    def __init__(self, text: str) -> None:
        self._pattern = re.compile(re.escape(text), re.IGNORECASE)
        self._cases = {other: min(cases) for cases in map(_cases, text) for other in sorted(cases)[1:]}
        self._stored = self._folded(jsonrpc.encode(text)[1:-1])
        self._outside_keys = re.compile(re.escape(self._stored) + rb'(?!\w*+":)')
        self._framing = [each for each in _FRAMING if self._outside_keys.search(each)]
        self._may_be_escaped = bool(re.search(r"[^ -~]|[/<>&']", text))
        self.overlap = 2 * len(text)  # events, since each letter may be a chunk

    def _folded(self, data: bytes) -> bytes:
        """Beyond ASCII only the wanted letters, which is far quicker than decoding."""
        data = data.lower()
        for letter, same in self._cases.items():
            if letter[0] in data:  # most stretches are ASCII, and one byte is quick to look for
                data = data.replace(letter, same)
        return data

    def _is_whole_in(self, data: bytes) -> bool:
        for each in self._framing:
            data = data.replace(each, b"")
        return bool(self._outside_keys.search(data))

    def may_be_in(self, data: bytes) -> bool:
        data = _STORED_COLOURS.sub(b"", self._folded(data))
        return (
            (self._stored in data and self._is_whole_in(data))
            or self._stored in b"".join(_TEXTS.findall(data))
            or (b"terminal_output_delta" in data and self._stored in b"".join(_PIECES.findall(data)))
            or bool(self._may_be_escaped and _ODD_ESCAPE.search(data))
        )

    def find(self, store: Store, session: int, stretch: Stretch) -> Iterator[Found]:
        """The first match in each message, command and output, if it ends within the stretch."""
        chunks: Chunks = []
        streamed = defaultdict[str, Chunks](list)  # by tool call, as Codex sends its output
        for entry in store.events(session, max(0, stretch.after - self.overlap), stretch.until):
            fields = acp.loose(entry.msg) if entry.kind in ("session_update", "queued") else {}
            kind = fields.get("sessionUpdate", entry.kind)
            if kind == acp.MESSAGE and isinstance(text := acp.dig(fields, "content", "text"), str):
                chunks.append((entry, text))
            elif kind in (acp.THOUGHT, *_TOOL_NEWS, "turn_started"):
                yield from self._in_chunks(chunks, stretch.after, "reply")
                chunks = []
                if isinstance(piece := acp.dig(fields, "_meta", "terminal_output_delta", "data"), str):
                    streamed[str(fields.get("toolCallId"))].append((entry, _COLOURS.sub("", piece)))
            for where, value in _parts(store, session, entry, fields) if entry.seq > stretch.after else ():
                if found := next(filter(None, map(self._pattern.search, _strings(value))), None):
                    yield entry, where, str(fields.get("toolCallId", entry.seq)), found
        yield from self._in_chunks(chunks, stretch.after, "reply")
        for call, pieces in streamed.items():
            yield from self._in_chunks(pieces, stretch.after, "output", call)

    def _in_chunks(self, chunks: Chunks, after: int, where: Where, part: str = "") -> Iterator[Found]:
        ends = list(accumulate(len(text) for _, text in chunks))
        for found in self._pattern.finditer("".join(text for _, text in chunks)):
            first, last = (chunks[bisect_right(ends, at)][0] for at in (found.start(), found.end() - 1))
            if last.seq > after:
                yield first, where, part or first.seq, found
                return


def _cases(letter: str) -> set[bytes]:
    cases = letter.lower(), letter.upper(), letter.upper().lower()
    return {each.encode() for each in (letter, *cases) if len(each) == 1 and not each.isascii()}


def _parts(store: Store, session: int, entry: Entry, fields: Json) -> list[tuple[Where, object]]:
    if entry.kind == "queued" and acp.dig(fields, "_meta", "provenance", "kind") not in _REPEATS:
        return [("prompt", store.body(session, entry.seq))]
    if fields.get("sessionUpdate") not in _TOOL_NEWS:
        return []
    printed = acp.dig(fields, "_meta", "terminal_output", "data")
    return [
        ("command", [fields.get("title"), fields.get("rawInput")]),
        ("output", [fields.get("content"), fields.get("rawOutput"), printed]),
    ]


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, dict):
        value = [each for key, each in value.items() if key not in _NOT_WORDS or "type" not in value]
    if isinstance(value, list):
        for each in value:
            yield from _strings(each)
    elif isinstance(value, str):
        yield _COLOURS.sub("", value)


def _around(found: re.Match[str]) -> tuple[str, str, str]:
    text, (start, end) = found.string, found.span()
    before, after = text[max(0, start - CONTEXT_CHARS) : start], text[end : end + CONTEXT_CHARS]
    return before.rpartition("\n")[2], found[0], after.partition("\n")[0].rstrip()
