"""What a tool call does, or asks permission for. It is the agent's own JSON, so no shape is assumed."""

import json
import re
import shlex
from collections.abc import Iterator
from typing import Any

from acpmux_actors.view.text import Span, clip, indent, one_line

MARGIN = "  │ "
LONGEST_MESSAGE, LONGEST_SUBJECT = 80, 200
_OURS = r"(?:mcp__acpmux__|acpmux_|acpmux: )(\w+)"  # each agent's way to name our server before a tool
_DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan"}


def title(tool_call: dict[str, Any]) -> str:
    return one_line(tool_call.get("title") or tool_call.get("kind") or "a tool call")


def label(tool_call: dict[str, Any]) -> str:
    """Its title. One of acpmux's tools also says to whom and what, which its title does not."""
    if not (ours := re.fullmatch(_OURS, title(tool_call))):
        return title(tool_call)
    given = _object(tool_call.get("rawInput"))
    given = _object(given.get("arguments")) or given
    head = f"{ours[1]} {one_line(given.get('name') or given.get('target') or '')}".rstrip()
    message = given.get("message") or given.get("title")
    return f"{head}: {clip(one_line(message), LONGEST_MESSAGE)}" if message else head


def subject(tool_call: dict[str, Any], command: str | None) -> str:
    """Of a permission request. A title may say less than its command does."""
    return clip(one_line(command), LONGEST_SUBJECT) if command else title(tool_call)


def details(
    tool_call: dict[str, Any], command: str | None = None, directory: str | None = None
) -> tuple[Span, ...]:
    """The whole command or diff, or else the raw input, as lines that end in a newline."""
    pieces = [*_command(command or _object(tool_call.get("rawInput")).get("command")), *_diffs(tool_call)]
    pieces += [(f"in {one_line(directory)}", "yellow")] if directory else []
    if not pieces and tool_call.get("rawInput"):
        pieces.append((json.dumps(tool_call["rawInput"], indent=2, ensure_ascii=False), ""))
    for item in _objects(tool_call.get("content")):
        if isinstance(content := item.get("content"), dict) and content.get("text"):
            pieces.append((str(content["text"]), "dim"))
    pieces = pieces or [(str(place.get("path")), "") for place in _objects(tool_call.get("locations"))]
    return tuple((indent(text, MARGIN) + "\n", style) for text, style in pieces)


def _object(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _objects(value: object) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def _command(command: object) -> Iterator[tuple[str, str]]:
    if command:
        yield f"$ {shlex.join(map(str, command)) if isinstance(command, list) else command}", "bold"


def _diffs(tool_call: dict[str, Any]) -> Iterator[tuple[str, str]]:
    import difflib  # listings need only titles

    for item in _objects(tool_call.get("content")):
        if item.get("type") == "diff":
            yield one_line(item.get("path")), "bold"
            old, new = (_lines(item.get(key)) for key in ("oldText", "newText"))
            for line in list(difflib.unified_diff(old, new, lineterm=""))[2:]:
                yield line, _DIFF_STYLES.get(line[0], "")


def _lines(text: object) -> list[str]:
    return str(text).removesuffix("\n").split("\n") if text else []
