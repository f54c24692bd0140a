"""Claude Code, through claude-agent-acp."""

from typing import ClassVar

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


class Claude(Preset):
    program: ClassVar = ["claude-agent-acp"]
    install = "Install it with `npm install -g @agentclientprotocol/claude-agent-acp`."
    login = "Run `claude auth login`, or set ANTHROPIC_API_KEY."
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
