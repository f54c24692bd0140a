"""What an ACP agent says, as far as the daemon needs to understand it."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import attrgetter
from typing import Any, Literal, NamedTuple

import msgspec
from msgspec import Raw, Struct

from acpmux_actors.core.limits import UPDATE_DEPTH
from acpmux_actors.core.vocabulary import Json
from acpmux_actors.protocol import jsonrpc

VERSION = 1
STEER = "_session/steering"
STOP_REASONS = ("end_turn", "max_tokens", "max_turn_requests", "refusal", "cancelled")
MESSAGE = "agent_message_chunk"
THOUGHT = "agent_thought_chunk"
MODEL_OUTPUT = frozenset({MESSAGE, THOUGHT, "tool_call"})
HISTORY = MODEL_OUTPUT | {"user_message_chunk", "tool_call_update", "plan"}


class Update(NamedTuple):
    kind: str
    json: bytes
    text: str  # of a message chunk
    fields: Json  # left empty for plain text, which needs no second look


class Noise(NamedTuple):
    line: bytes


class _Plain(Struct, rename="camel", forbid_unknown_fields=True, omit_defaults=True, gc=False):
    pass


class _Text(_Plain):
    type: Literal["text"]
    text: str


class _Chunk(_Plain):
    session_update: Literal["agent_message_chunk", "agent_thought_chunk"]
    content: _Text
    message_id: str | None = None


class _ChunkParams(Struct, gc=False):
    update: _Chunk


class _ChunkLine(Struct, gc=False):
    method: Literal["session/update"]
    params: _ChunkParams


class _UpdateParams(Struct):
    update: Raw


_Line = bytes | memoryview

_LEAST_MESSAGE_BYTES = 30
_NOISE_LINES = 1_000
_may_be_message = re.compile(rb'\s*\{.*"(jsonrpc|method)"').match
_is_blank = re.compile(rb"\s*").fullmatch
_VERSION_FIELD = Raw(b'"2.0"')
UNREADABLE = (*jsonrpc.BAD_JSON, UnicodeDecodeError)
_chunk_line = msgspec.json.Decoder(_ChunkLine).decode
_chunk_lines = msgspec.json.Decoder(_ChunkLine).decode_lines
_message_of = attrgetter("params.update.session_update", "params.update.message_id")
_text_of = attrgetter("params.update.content.text")
_update_params = msgspec.json.Decoder(_UpdateParams).decode
_object = msgspec.json.Decoder(Json).decode


def join_chunks(data: bytes) -> bytes:
    """Whole lines of an agent's, with one line for neighbouring chunks of plain text. The host does this."""
    if data.count(b"_chunk") < 2:
        return data
    try:
        lines: list[Any] = _chunk_lines(data)  # a fast agent's usual read, in one call
    except UNREADABLE:
        lines = [_as_chunk(line) or line for line in data.split(b"\n")[:-1]]
    joined: list[bytes] = []
    for kind, group in groupby(lines, type):
        joined += group if kind is bytes else (_joined(list(same)) for _, same in groupby(group, _message_of))
    return b"\n".join([*joined, b""])


def _as_chunk(line: _Line) -> _ChunkLine | None:
    try:
        return _chunk_line(line)
    except UNREADABLE:
        return None


def _joined(lines: list[_ChunkLine]) -> bytes:
    lines[0].params.update.content.text = "".join(map(_text_of, lines))
    return jsonrpc.encode(lines[0])


def read_lines(data: bytes) -> Iterator[Update | jsonrpc.RpcMessage | Noise]:
    """One read of an agent's stdout."""
    data = jsonrpc.mend(data)
    lines: Iterable[_Line] = _uncopied_lines(data)
    if data.count(b"\n") * _LEAST_MESSAGE_BYTES > len(data):  # noise, which is slow to refuse line by line
        short = data.split(b"\n")[:-1]
        yield Noise(b"\n".join(line for line in short[:_NOISE_LINES] if not _may_be_message(line)))
        lines = filter(_may_be_message, short)
    for line in lines:
        if plain := _as_chunk(line):
            chunk = plain.params.update
            kind = chunk.session_update
            yield Update(kind, jsonrpc.encode(chunk), chunk.content.text if kind == MESSAGE else "", {})
        elif not _is_blank(line):
            yield _other(line)


def _uncopied_lines(data: bytes) -> Iterator[memoryview]:
    view, start = memoryview(data), 0
    while (end := data.find(b"\n", start)) >= 0:
        yield view[start:end]
        start = end + 1


def _other(line: _Line) -> Update | jsonrpc.RpcMessage | Noise:
    try:
        message = jsonrpc.decode(line)
        if message.method == "session/update":
            return read_update(bytes(_update_params(message.params).update))
    except jsonrpc.BAD_JSON:
        return Noise(bytes(line))
    # A log line can have an `id`, a `method` or an `error` too.
    is_whole = message.method or (message.id and (message.result or message.error))
    return message if is_whole and message.jsonrpc == _VERSION_FIELD else Noise(bytes(line))


def read_update(json: bytes) -> Update:
    fields = _object(json)
    kind, text = fields.get("sessionUpdate"), dig(fields, "content", "text")
    if not isinstance(kind, str) or (kind in (MESSAGE, THOUGHT) and not is_block(fields.get("content"))):
        raise msgspec.ValidationError("not a session update")
    # Whether Python can read what nests very deep depends on who calls it, so none of that is kept.
    if json.count(b"[") + json.count(b"{") > UPDATE_DEPTH and is_deeper(fields, UPDATE_DEPTH):
        raise msgspec.ValidationError("nested too deep")
    return Update(kind, json, text if kind == MESSAGE and isinstance(text, str) else "", fields)


def is_block(block: Any) -> bool:
    kind = dig(block, "type")
    return isinstance(kind, str) and (kind != "text" or isinstance(block.get("text"), str))


def is_deeper(value: Any, levels: int) -> bool:
    layer = [value]
    for _ in range(levels + 1):
        if not (containers := [each for each in layer if isinstance(each, dict | list)]):
            return False
        layer = [item for each in containers for item in (each.values() if isinstance(each, dict) else each)]
    return True


def loose(raw: Raw | bytes) -> Json:
    """An agent's object, or an empty one if it sent something else."""
    try:
        return _object(raw)
    except jsonrpc.BAD_JSON:
        return {}


def dig(value: Any, *keys: str) -> Any:
    """A nested field of an agent's JSON, whatever its shape turns out to be."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


class PermissionOption(Struct, rename="camel"):
    option_id: str
    name: str = ""
    kind: str = ""


class PermissionParams(Struct, rename="camel"):
    tool_call: Json
    options: list[PermissionOption]
