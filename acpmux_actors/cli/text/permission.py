"""What a permission request asks for. The tool call is the agent's own JSON, so no shape is assumed."""

import difflib
import json
import shlex
from collections.abc import Iterator
from typing import Any

from acpmux_actors.cli.text.spans import Span, indent, one_line

MARGIN = "  │ "
_DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan"}


def title(tool_call: dict[str, Any]) -> str:
    return one_line(tool_call.get("title") or tool_call.get("kind") or "a tool call")


def details(tool_call: dict[str, Any]) -> list[Span]:
    """The whole command or diff, or else the raw input, as lines that end in a newline."""
    pieces = [*_command(tool_call.get("rawInput")), *_diffs(tool_call)]
    if not pieces and tool_call.get("rawInput"):
        pieces.append((json.dumps(tool_call["rawInput"], indent=2, ensure_ascii=False), ""))
    for item in _objects(tool_call.get("content")):
        if isinstance(content := item.get("content"), dict) and content.get("text"):
            pieces.append((str(content["text"]), "dim"))
    pieces = pieces or [(str(place.get("path")), "") for place in _objects(tool_call.get("locations"))]
    return [(indent(text, MARGIN) + "\n", style) for text, style in pieces]


def _objects(value: object) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def _command(raw_input: object) -> Iterator[tuple[str, str]]:
    if isinstance(raw_input, dict) and (command := raw_input.get("command")):
        yield f"$ {shlex.join(map(str, command)) if isinstance(command, list) else command}", "bold"


def _diffs(tool_call: dict[str, Any]) -> Iterator[tuple[str, str]]:
    for item in _objects(tool_call.get("content")):
        if item.get("type") == "diff":
            yield one_line(item.get("path")), "bold"
            old, new = (_lines(item.get(key)) for key in ("oldText", "newText"))
            for line in list(difflib.unified_diff(old, new, lineterm=""))[2:]:
                yield line, _DIFF_STYLES.get(line[0], "")


def _lines(text: object) -> list[str]:
    return str(text).removesuffix("\n").split("\n") if text else []
