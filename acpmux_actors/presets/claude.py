"""Claude Code, through claude-agent-acp."""

import re
from datetime import datetime, timedelta
from typing import ClassVar
from zoneinfo import ZoneInfo

from acpmux_actors.core.vocabulary import Json
from acpmux_actors.presets.base import Preset
from acpmux_actors.protocol.acp import dig
from acpmux_actors.protocol.tools import SERVER

_OWN_SUBAGENT_TOOLS = ["Agent", "SendMessage", "ListAgents", "Workflow"]
_TOOLS_THAT_START_TURNS = ["CronCreate", "CronDelete", "CronList", "ScheduleWakeup"]  # which hold no slot
_TOOLS_THAT_ACT = [
    "Bash",
    "Monitor",
    "Edit",
    "Write",
    "NotebookEdit",
    "EnterWorktree",
    "WebFetch",
    "WebSearch",
    "mcp__*",
]
_RESETS = re.compile(r"resets (1[0-2]|[1-9])(?::([0-5]\d))?([ap])m \(([\w/+-]+)\)")


class Claude(Preset):
    program: ClassVar = ["claude-agent-acp"]
    agent_name = "@agentclientprotocol/claude-agent-acp"
    install = "Install it with `npm install -g @agentclientprotocol/claude-agent-acp`."
    login = "Run `claude-agent-acp --cli auth login`, or set ANTHROPIC_API_KEY."
    mode = "default"
    tool_limit_ms = 600_000
    reports_tokens = True
    has_own_allow_rules = True

    def session_meta(self, strict: bool) -> Json:
        options: Json = {
            "disallowedTools": _OWN_SUBAGENT_TOOLS + _TOOLS_THAT_START_TURNS,
            "allowedTools": [f"mcp__{SERVER}"],
            "env": {"ENABLE_TOOL_SEARCH": "false"},  # or the model sees only our tools' names
        }
        if strict:
            options["settings"] = {"permissions": {"ask": _TOOLS_THAT_ACT}}
        return {"claudeCode": {"options": options}}

    def is_our_tool(self, tool_call: Json) -> bool:
        return str(dig(tool_call, "_meta", "claudeCode", "toolName")).startswith(f"mcp__{SERVER}__")

    def reset_at(self, error: Json, now: int) -> int | None:
        return super().reset_at(error, now) or _clock_time(str(error.get("message")), now)


def _clock_time(message: str, now: int) -> int | None:
    """The end of the minute that is named in "resets 2:14pm (Europe/Paris)"."""
    if not (stated := _RESETS.search(message)):
        return None
    hour, minute, half, zone = stated.groups()
    try:
        # A time that has only just passed is not tomorrow's.
        earliest = datetime.fromtimestamp(now / 1000 - 1800, ZoneInfo(zone))
    except (KeyError, ValueError, OSError):
        return None
    at = earliest.replace(hour=int(hour) % 12 + 12 * (half == "p"), minute=int(minute or 0), second=0)
    return (int((at + timedelta(days=at < earliest)).timestamp()) + 60) * 1000
