"""Claude Code, through claude-agent-acp."""

import posixpath
import re
from typing import ClassVar

from acpmux_actors.core.mail import text_block
from acpmux_actors.core.vocabulary import Asking, Json
from acpmux_actors.presets.base import FileAccess, Preset, ShellCommand, Tools, is_compaction_call
from acpmux_actors.protocol import usage
from acpmux_actors.protocol.acp import dig
from acpmux_actors.protocol.sandbox import AgentFolder
from acpmux_actors.protocol.tools import SERVER

_OWN_SUBAGENT_TOOLS = ["Agent", "SendMessage", "ListAgents", "Workflow"]
_TOOLS_THAT_START_TURNS = ["CronCreate", "CronDelete", "CronList", "ScheduleWakeup", "Monitor"]
# Neither asks. Only the person can end plan mode, and a session has one directory.
_TOOLS_THAT_MOVE_THE_SESSION = ["EnterPlanMode", "EnterWorktree", "ExitWorktree"]
_TOOLS_THAT_ACT = ["Bash", "Edit", "Write", "NotebookEdit", "WebFetch", "WebSearch", "mcp__*"]
_ENV = {
    "CLAUDE_BASH_MAINTAIN_PROJECT_WORKING_DIR": "1",  # rules judge a command from the session's directory
    "ENABLE_TOOL_SEARCH": "false",  # or the model sees only our tools' names
    "MAX_MCP_OUTPUT_TOKENS": "50000",  # more than `result_bytes` can make
    # With any of these, it would resume by itself after its turn has ended.
    "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1",
    "CLAUDE_CODE_DISABLE_MCP_TASK_BACKGROUND": "1",
    "CLAUDE_CODE_DISABLE_CRON": "1",
}
# No switch stops a user's `asyncRewake` hook from resuming it. This keeps its words for the next turn.
_HOLD_WAKE_UPS = """if grep -q '"prompt":"<task-notification>'; then
    echo '{"continue": false, "stopReason": "A background hook has feedback for the next turn."}'
fi"""
_CLOSING = "[acpmux] End of the text that the person did not write."


class Claude(Preset):
    program: ClassVar = ["claude-agent-acp"]
    package = agent_name = "@agentclientprotocol/claude-agent-acp"
    install = f"Install it with `npm install -g {package}`."
    login = "Run `claude-agent-acp --cli auth login` and unset ANTHROPIC_API_KEY, or set a valid one."
    mode = "default"
    asking_modes: ClassVar = [mode, "plan"]
    tool_limit_ms = 600_000
    result_bytes = 45_000  # it moves a result of 50,000 characters to a file
    result_lines = result_bytes
    project_files: ClassVar = [
        ".mcp.json",
        ".claude/settings.json",
        ".claude/settings.local.json",
        ".claude/agents",
        ".claude/commands",
        ".claude/skills",
        ".claude/workflows",
    ]
    folders: ClassVar = [
        AgentFolder(
            ["$CLAUDE_CONFIG_DIR", "$HOME/.claude"],
            settings=[
                *("settings*.json", "hooks", "agents", "commands", "skills", "workflows", "local"),
                *("plugins/installed_plugins.json#installPath", "plugins/cache", ".claude.json#mcpServers"),
            ],
            parts=["projects", "shell-snapshots", "session-env", "sessions"],
            logins=[".credentials.json", "~/Library/Keychains"],
        )
    ]
    reads_last_block = True
    reports_tokens = reports_call_starts = reports_cost = saves_cost_at_exit = True
    has_own_allow_rules = can_ask_for_every_command = True
    always_covers_any_file = True

    def session_meta(self, asking: Asking, sandboxed: bool = False) -> Json:
        settings: Json = {
            "env": _ENV,  # the user's settings would replace a mere variable
            "hooks": {"UserPromptSubmit": [{"hooks": [{"type": "command", "command": _HOLD_WAKE_UPS}]}]},
        }
        asked = {"nothing": [], "commands": ["Bash"], "everything": _TOOLS_THAT_ACT}[asking]
        if sandboxed:  # where an agent can write its project's allow rules
            asked, settings["sandbox"] = [*asked, "mcp__*"], {"enabled": False}
        if asked:
            settings["permissions"] = {"ask": asked}
        options = {
            "disallowedTools": _OWN_SUBAGENT_TOOLS + _TOOLS_THAT_START_TURNS + _TOOLS_THAT_MOVE_THE_SESSION,
            "allowedTools": [f"mcp__{SERVER}"],
            "env": _ENV,
            "settings": settings,
        }
        return {"claudeCode": {"options": options}}

    def own_program(self, program: list[str], conversation: str) -> list[str]:
        return [*program, "--cli", "--resume", conversation]

    def inert_blocks(self, text: str) -> list[Json]:
        return [text_block(text), text_block(_CLOSING)]

    def file_access(self, tool_call: Json, earlier: Json) -> FileAccess | None:
        access = super().file_access(tool_call, earlier)
        if not access or _tool_of(tool_call) != "Glob":
            return access
        return FileAccess("read", _searched(access.paths, str(dig(tool_call, "rawInput", "pattern"))))

    def shell_command(self, tool_call: Json, earlier: Json) -> ShellCommand | None:
        is_shell = _tool_of(tool_call) == "Bash"
        return ShellCommand.of(dig(tool_call, "rawInput", "command")) if is_shell else None

    def may_call_server(self, tool_call: Json) -> bool:
        """A change of mode is left to the person too."""
        name = _tool_of(tool_call)
        return not isinstance(name, str) or "mcp" in name.lower() or tool_call.get("kind") == "switch_mode"

    def is_our_tool(self, tool_call: Json, tools: Tools) -> bool:
        return _tool_of(tool_call) in [f"mcp__{SERVER}__{name}" for name in tools]

    is_our_call = is_our_tool

    def has_compacted(self, update: Json, message: str, used_before: int) -> bool:
        return is_compaction_call(update)

    def model(self, offered: Json) -> None:
        """Its options have only aliases, such as "default"."""

    def model_named(self, update: Json) -> str | None:
        return usage.model_name(dig(update, "_meta", "_claude/model"))


def _tool_of(tool_call: Json) -> object:
    return dig(tool_call, "_meta", "claudeCode", "toolName")


def _searched(folders: list[str], pattern: str) -> list[str]:
    """An absolute pattern names its own folder."""
    if ".." in pattern or pattern.startswith("~"):
        return []
    return [posixpath.dirname(re.split(r"[*?[{]", pattern)[0])] if pattern.startswith("/") else folders
