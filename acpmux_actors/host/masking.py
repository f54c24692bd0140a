"""Masking an agent's lines, when a secret may be spread over several chunks of a message or a terminal.

Lines keep their order, and wait only while a chunk ends in what may be the start of a secret.
"""

import json
import math
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import groupby
from typing import Any, Literal, NamedTuple

import msgspec
from msgspec import Struct, field

from acpmux_actors.core.limits import MIB
from acpmux_actors.core.masking import SECRET_CHARS, Masker
from acpmux_actors.protocol.acp import UNREADABLE

_LIKELY_CHARS = 4  # ordinary text often ends in a secret's first letter or two
_BRIEF_SECONDS = 0.05
_PATIENT_SECONDS = 2.0
_WAITING_BYTES = MIB
_CHANNELS = 64


class _TextBlock(Struct, gc=False):
    text: str


class _TextChunk(Struct, rename="camel", gc=False):
    session_update: Literal["agent_message_chunk", "agent_thought_chunk"]
    content: _TextBlock


class _TextParams(Struct, gc=False):
    update: _TextChunk


class _TextLine(Struct, gc=False):
    params: _TextParams


class _Data(Struct):
    data: str


class _Outputs(Struct):
    terminal_output: _Data | None = None
    terminal_output_delta: _Data | None = None
    mcp_output_delta: _Data | None = None


class _Output(Struct, rename="camel"):
    tool_call_id: str
    outputs: _Outputs = field(name="_meta")
    status: str | None = None


class _OutputParams(Struct):
    update: _Output


class _OutputLine(Struct):
    params: _OutputParams


_chunk = msgspec.json.Decoder(_TextLine).decode
_output = msgspec.json.Decoder(_OutputLine).decode


class _Channel(NamedTuple):
    """One text that is streamed in pieces."""

    place: tuple[str, ...]  # of a piece, in an update
    name: str  # the kind of chunk, or the id of the tool call


_IN_CHUNK = ("content", "text")


class _Lines(Struct, gc=False):
    data: bytes
    channel: _Channel | None = None
    text: str = ""  # their pieces of it, joined
    is_masked: bool = False  # and so `data` is out of date
    ends_wait: bool = False


class _Open(NamedTuple):
    """A channel's end, which may be the start of a secret."""

    text: str
    hidden: int  # how many of its last characters would be masked
    deadline: float


class MaskedStream:
    def __init__(self, masker: Masker, spared: Collection[str] = ()) -> None:
        self._masker = masker
        self._spared = spared
        self._waiting: list[_Lines] = []
        self._open: dict[_Channel, _Open] = {}

    @property
    def deadline(self) -> float | None:
        """When to call `release`, if no more lines have come."""
        return min(each.deadline for each in self._open.values() if each.hidden) if self._waiting else None

    def feed(self, data: bytes, now: float) -> bytes:
        """Takes whole lines, and gives those that can go."""
        ready = []
        for lines in _read(data):
            self._waiting.append(lines)
            if lines.channel:
                self._continue(lines.channel, lines.text, now)
            if lines.ends_wait:
                ready.append(self.release(math.inf))
        is_full = sum(len(lines.data) for lines in self._waiting[1:]) > _WAITING_BYTES
        ready.append(self.release(math.inf if is_full else now))
        return b"".join(filter(None, ready))  # which does not copy a lone part

    def release(self, now: float) -> bytes:
        first = len(self._waiting)
        for channel, end in list(self._open.items()):
            if end.hidden and end.deadline <= now:
                if end.hidden == len(end.text) >= SECRET_CHARS:  # so much of a secret is no accident
                    self._hide(channel, "*" * end.hidden)
                self._open[channel] = end._replace(hidden=0)  # whatever completes it is still masked
            elif end.hidden:
                first = min([first, *(index for index, _ in self._covering(channel, end.hidden))])
        ready, self._waiting = self._waiting[:first], self._waiting[first:]
        data = b"".join([_rewritten(each) if each.is_masked else each.data for each in ready])
        return self._masker.bytes(data, self._spared)

    def _continue(self, channel: _Channel, piece: str, now: float) -> None:
        text = (before.text if (before := self._open.pop(channel, None)) else "") + piece
        if (masked := self._masker.text(text + " ")[:-1]) != text:  # it goes on, so its end is no cut
            self._hide(channel, masked)
        if channel.place == _IN_CHUNK:  # a model that begins to speak has finished thinking
            for other, end in self._open.items():
                if other.place == _IN_CHUNK:
                    self._open[other] = end._replace(deadline=now)
        begun, hidden = self._masker.unfinished(text)
        if begun < len(text):
            patience = _PATIENT_SECONDS if len(text) - begun >= _LIKELY_CHARS else _BRIEF_SECONDS
            self._open[channel] = _Open(text[begun:], len(text) - hidden, now + patience)
            if len(self._open) > _CHANNELS:
                del self._open[next(iter(self._open))]

    def _covering(self, channel: _Channel, chars: int) -> Iterator[tuple[int, int]]:
        """The waiting lines that hold a channel's last characters: each one's index, and where it starts."""
        for index in reversed(range(len(self._waiting))):
            if chars > 0 and (lines := self._waiting[index]).channel == channel:
                chars -= len(lines.text)
                yield index, chars

    def _hide(self, channel: _Channel, masked_end: str) -> None:
        for index, offset in self._covering(channel, len(masked_end)):
            lines = self._waiting[index]
            before, masked = (
                lines.text[: max(-offset, 0)],
                masked_end[max(offset, 0) : offset + len(lines.text)],
            )
            if lines.is_masked:  # its earlier stars stay
                pairs = zip(lines.text[len(before) :], masked, strict=True)
                masked = "".join(old if old == "*" else new for old, new in pairs)
            lines.is_masked |= before + masked != lines.text
            lines.text = before + masked


def _read(data: bytes) -> Iterator[_Lines]:
    if b"_chunk" not in data and b"_output" not in data:
        yield _other(data)
    else:
        each = map(_one, (line + b"\n" for line in data.split(b"\n")[:-1]))
        for (channel, ends_wait), group in groupby(each, lambda line: (line.channel, line.ends_wait)):
            lines = list(group)
            text = "".join(line.text for line in lines)
            yield _Lines(b"".join(line.data for line in lines), channel, text, ends_wait=ends_wait)


def _one(line: bytes) -> _Lines:
    with suppress(*UNREADABLE):
        if b"_chunk" in line:
            chunk = _chunk(line).params.update
            return _Lines(line, _Channel(_IN_CHUNK, chunk.session_update), chunk.content.text)
    with suppress(*UNREADABLE):
        if b"_output" in line:
            update = _output(line).params.update
            for name in _Outputs.__struct_fields__:
                if piece := getattr(update.outputs, name):
                    channel = _Channel(("_meta", name, "data"), update.tool_call_id)
                    return _Lines(
                        line, channel, piece.data, ends_wait=update.status in ("completed", "failed")
                    )
    return _other(line)


def _other(data: bytes) -> _Lines:
    """Only a count of tokens comes in the middle of a text, and can wait."""
    return _Lines(data, ends_wait=data.count(b'"usage_update"') != data.count(b"\n"))


def _rewritten(lines: _Lines) -> bytes:
    """Masking keeps the length, so each line gets back its own part of the text."""
    assert lines.channel
    *path, last = ("params", "update", *lines.channel.place)
    try:
        messages = [
            json.loads(line) for line in lines.data.decode(errors="replace").split("\n") if line.strip()
        ]
    except (
        ValueError,
        RecursionError,
    ):  # they are not one message to a line, so the daemon has no use for them
        return b""
    done = 0
    for message in messages:
        holder: Any = message
        for key in path:
            holder = holder[key]
        holder[last] = lines.text[done : (done := done + len(holder[last]))]
    return "".join(f"{json.dumps(message)}\n" for message in messages).encode()
