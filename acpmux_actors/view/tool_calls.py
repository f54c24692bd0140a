"""What a tool call does, or asks permission for. It is the agent's own JSON, so no shape is assumed."""

import json
import re
import shlex
from itertools import groupby
from typing import Any

from acpmux_actors.view.text import Span, clip, indent, one_line, some

Row = tuple[str, str]  # one line, and its style

MARGIN = "  │ "
LONGEST_MESSAGE, LONGEST_SUBJECT = 80, 200
# Each agent's way to name our server beside a tool.
_OURS = r"(?:mcp__acpmux__|acpmux_|acpmux: )(\w+)|(\w+) \(acpmux MCP Server\)"
_DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan"}


def title(tool_call: dict[str, Any]) -> str:
    return one_line(tool_call.get("title") or tool_call.get("kind") or "a tool call")


def ours(tool_call: dict[str, Any]) -> str:
    """Which of acpmux's tools it is, if any."""
    found = "acpmux" in (named := str(tool_call.get("title"))) and re.fullmatch(_OURS, one_line(named))
    return found[1] or found[2] if found else ""


def label(tool_call: dict[str, Any]) -> str:
    """Its title. One of acpmux's tools also says to whom and what, which its title does not."""
    if not (tool := ours(tool_call)):
        return title(tool_call)
    given = _object(tool_call.get("rawInput"))
    given = _object(given.get("arguments")) or given
    tasks = some([str(task.get("name")) for task in objects(given.get("tasks"))])
    head = f"{tool} {one_line(given.get('name') or given.get('target') or tasks)}".rstrip()
    message = next(filter(None, map(given.get, ("message", "title", "summary", "question"))), None)
    return f"{head}: {clip(one_line(message), LONGEST_MESSAGE)}" if message else head


def subject(tool_call: dict[str, Any], command: str | None) -> str:
    """Of a permission request. A title may say less than its command does."""
    return clip(one_line(command), LONGEST_SUBJECT) if command else title(tool_call)


def details(
    tool_call: dict[str, Any], line: str | None = None, directory: str | None = None
) -> tuple[Span, ...]:
    """The whole command line or diff, or else the raw input, as lines that end in a newline."""
    pieces = [(f"$ {line}", "bold")] if (line := line or command(tool_call)) else []
    for diff in diffs(tool_call):
        pieces += [(one_line(diff.get("path")), "bold"), *diff_rows(diff)]
    pieces += [(f"in {one_line(directory)}", "yellow")] if directory else []
    if not pieces and tool_call.get("rawInput"):
        pieces.append((json.dumps(tool_call["rawInput"], indent=2, ensure_ascii=False), ""))
    for item in objects(tool_call.get("content")):
        if text := within(item, "content", "text"):
            pieces.append((str(text), "dim"))
    pieces = pieces or [(path, "") for path in paths(tool_call)]
    return tuple((indent(text, MARGIN) + "\n", style) for text, style in pieces)


def command(tool_call: dict[str, Any]) -> str:
    given = within(tool_call, "rawInput", "command") or ""
    return shlex.join(map(str, given)) if isinstance(given, list) else str(given)


def paths(tool_call: dict[str, Any]) -> list[str]:
    return [str(place.get("path")) for place in objects(tool_call.get("locations"))]


def diffs(tool_call: dict[str, Any]) -> list[dict[str, Any]]:
    return [item for item in objects(tool_call.get("content")) if item.get("type") == "diff"]


def diff_rows(diff: dict[str, Any]) -> list[Row]:
    import difflib  # listings need only titles

    from rapidfuzz.distance import Levenshtein

    old, new = (_lines(diff.get(key)) for key in ("oldText", "newText"))
    grouping: Any = difflib.SequenceMatcher()  # whose own matching takes a minute on a large file
    grouping.get_opcodes = lambda: Levenshtein.opcodes(old, new, score_hint=1).as_list()
    changes = []
    for hunk in grouping.get_grouped_opcodes() if old != new else ():
        changes.append(f"@@ -{_span(hunk[0][1], hunk[-1][2])} +{_span(hunk[0][3], hunk[-1][4])} @@")
        for is_equal, steps in groupby(hunk, lambda step: step[0] == "equal"):
            _, old_starts, old_ends, new_starts, new_ends = zip(*steps, strict=True)
            changes += [(" " if is_equal else "-") + line for line in old[old_starts[0] : old_ends[-1]]]
            changes += [] if is_equal else ["+" + line for line in new[new_starts[0] : new_ends[-1]]]
    return [(line, _DIFF_STYLES.get(line[0], "")) for line in changes]


def _span(start: int, end: int) -> str:
    """As a unified diff counts lines."""
    return str(end) if end - start == 1 else f"{start + (end > start)},{end - start}"


def within(value: object, *keys: str) -> object:
    for key in keys:
        if not isinstance(value, dict):
            return None
        value = value.get(key)
    return value


def objects(value: object) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def _object(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _lines(text: object) -> list[str]:
    return str(text).replace("\r\n", "\n").removesuffix("\n").split("\n") if text else []
