"""Gemini CLI."""

import json
import re
from typing import ClassVar

from acpmux_actors.core.vocabulary import Json
from acpmux_actors.presets.base import Launch, Preset
from acpmux_actors.protocol.acp import dig
from acpmux_actors.protocol.tools import SERVER, TOOLS

_POLICY_FILE = "{policy}.toml"
_POLICY = """\
[[rule]]
toolName = "invoke_agent"
decision = "deny"
priority = 999
"""
_STRICT_POLICY = f"""\
[[rule]]
toolName = ["run_shell_command", "write_file", "replace", "web_fetch", "google_web_search"]
decision = "ask_user"
priority = 998

[[rule]]  # by full name, since mcpName does not match when a tool is run
toolName = {json.dumps([f"mcp_{SERVER}_{name}" for name in TOOLS])}
decision = "allow"
priority = 998

[[rule]]  # a server marked `trust` would never ask
toolName = "*"
mcpName = "*"
decision = "deny"
priority = 997
"""
_RETRY_AFTER = re.compile(r"retry (?:after|in) (\d{1,9}(?:\.\d+)?)s\b")
_TRUST = "GEMINI_CLI_TRUST_WORKSPACE"


class Gemini(Preset):
    program: ClassVar = ["gemini"]
    agent_name = "gemini-cli"
    install = "Install it with `npm install -g @google/gemini-cli`."
    login = "Run `gemini` and sign in, or set GEMINI_API_KEY."
    mode = "default"
    tool_limit_ms = 600_000
    reports_tokens = True
    has_own_allow_rules = True
    forgets_cut_turns = True

    def launch(self, program: list[str], strict: bool, speaks_acp: bool = False) -> Launch:
        return Launch(
            [*program, "--acp", "--admin-policy", _POLICY_FILE],  # --policy would replace the user's own
            {_TRUST: "true"},  # in an untrusted folder it starts no MCP server
            {_POLICY_FILE: _POLICY + (_STRICT_POLICY if strict else "")},
        )

    def is_our_tool(self, tool_call: Json) -> bool:
        return bool(dig(tool_call, "_meta", "gemini-cli", "mcp", "server_name") == SERVER)

    def is_our_call(self, tool_call: Json) -> bool:
        """Only the id names an MCP tool's server."""
        is_ours = str(tool_call.get("toolCallId")).startswith(f"mcp_{SERVER}_")
        return is_ours or super().is_our_call(tool_call)

    def reset_at(self, error: Json, now: int) -> int | None:
        stated = _RETRY_AFTER.search(str(error.get("message")))
        return now + round(float(stated[1]) * 1000) if stated else None
