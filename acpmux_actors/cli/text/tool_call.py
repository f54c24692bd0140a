"""A tool call in a few words. It is the agent's own JSON, so no shape is assumed."""

import re
from typing import Any

from acpmux_actors.cli.text import permission
from acpmux_actors.cli.text.spans import clip, one_line

LONGEST_MESSAGE = 80

# Each agent has its own way to put our server's name before a tool's.
_OURS = re.compile(r"(?:mcp__acpmux__|acpmux_|acpmux: )(\w+)")


def label(call: dict[str, Any]) -> str:
    """Its title. One of acpmux's tools also says to whom and what, which its title does not."""
    title = permission.title(call)
    if not (ours := _OURS.fullmatch(title)):
        return title
    given = _object(call.get("rawInput"))
    given = _object(given.get("arguments")) or given
    head = f"{ours[1]} {one_line(given.get('name') or given.get('target') or '')}".rstrip()
    message = given.get("message") or given.get("title")
    return f"{head}: {clip(one_line(message), LONGEST_MESSAGE)}" if message else head


def _object(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}
