"""Codex, through codex-acp."""

from typing import ClassVar

from acpmux_actors.core.vocabulary import Json
from acpmux_actors.presets.base import Launch, Preset
from acpmux_actors.protocol.acp import dig
from acpmux_actors.protocol.tools import SERVER


class Codex(Preset):
    program: ClassVar = ["codex-acp"]
    agent_name = "@agentclientprotocol/codex-acp"
    install = "Install it with `npm install -g @agentclientprotocol/codex-acp`."
    login = "Run `codex-acp cli login`."
    mode = "read-only"  # the others write unasked, or ask a reviewer model
    tool_limit_ms = 300_000
    reports_tokens = True
    has_own_allow_rules = True
    cancel_leaves_commands = True

    def launch(self, program: list[str], strict: bool, speaks_acp: bool = False) -> Launch:
        # Called from its JavaScript tool, ours would be hidden from the model and could outlive their turn.
        features: Json = {"code_mode": {"direct_only_tool_namespaces": [f"mcp__{SERVER}"]}}
        config: Json = {
            "agents": {"enabled": False},
            "allow_login_shell": False,  # which would drop `acpmux` from PATH
            "features": features,
            "mcp_optional_startup_grace_ms": 30_000,  # or a first turn waits only a second for our tools
        }
        if strict:  # nothing overrides a rule that allows a command
            features["shell_tool"] = False
            config["web_search"] = "disabled"
        return Launch(program, {}, {}, {"CODEX_CONFIG": config})

    def is_our_tool(self, tool_call: Json) -> bool:
        is_mcp = dig(tool_call, "_meta", "is_mcp_tool_call") is True
        return is_mcp and dig(tool_call, "rawInput", "server") == SERVER

    def signals_idle(self, update: Json) -> bool:
        return _status(update) in ("idle", "systemError")

    def signals_error(self, update: Json) -> bool:
        return _status(update) == "systemError"


def _status(update: Json) -> object:
    return dig(update, "_meta", "codex", "threadStatus", "type")
