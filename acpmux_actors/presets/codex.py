"""Codex, through codex-acp."""

import hashlib
import json
import re
import shlex
from contextlib import suppress
from typing import ClassVar

from acpmux_actors.core.mail import text_block
from acpmux_actors.core.retry import Failure
from acpmux_actors.core.shell import LONGEST_LINE
from acpmux_actors.core.vocabulary import Json
from acpmux_actors.presets.base import (
    FileAccess,
    Launch,
    Launching,
    Preset,
    ShellCommand,
    Tools,
    is_compaction_call,
)
from acpmux_actors.protocol.acp import dig
from acpmux_actors.protocol.sandbox import AgentFolder
from acpmux_actors.protocol.tools import SERVER

_INSIDE_A_MENTION = re.compile(r"(?<=\$)(?=[\w:-])|(?<=\[@)")


class Codex(Preset):
    program: ClassVar = ["codex-acp"]
    package = agent_name = "@agentclientprotocol/codex-acp"
    install = f"Install it with `npm install -g {package}`."
    login = "Run `codex-acp cli login`."
    mode = "read-only"  # the others write unasked, or ask a reviewer model
    asking_modes: ClassVar = [mode]
    sandboxed_mode = "agent-full-access"  # in which it never asks
    folders: ClassVar = [
        AgentFolder(
            ["$CODEX_HOME", "$HOME/.codex"],
            settings=["*config.toml", "hooks.json", "hooks", "rules", ".env", "skills/*", "packages"],
        )
    ]
    tool_limit_ms = 300_000
    result_bytes = 36_000  # it counts four bytes as a token
    result_lines = result_bytes
    project_files: ClassVar = [".codex/config.toml", ".codex/hooks.json", ".codex/rules", ".agents/plugins"]
    reports_tokens = True
    has_own_allow_rules = True
    cancel_leaves_commands = True
    makes_no_folders = True  # in its read-only mode

    def launch(self, program: list[str], how: Launching) -> Launch:
        asking, sandboxed = how.asking, how.sandboxed
        # Called from its JavaScript tool, ours would be hidden from the model and could outlive their turn.
        features: Json = {"code_mode": {"direct_only_tool_namespaces": [f"mcp__{SERVER}"]}}
        features["goals"] = False  # with one, it starts turn after turn by itself
        config: Json = {
            "agents": {"enabled": False},
            "allow_login_shell": False,  # which would drop `acpmux` from PATH
            "features": features,
            "mcp_optional_startup_grace_ms": 30_000,  # or a first turn waits only a second for our tools
            "tool_output_token_limit": 10_000,
        }
        if asking == "everything":  # nothing overrides a rule that allows a command; it reads images unasked
            features |= {"shell_tool": False, "view_image": False, "hooks": True}
            config |= {"web_search": "disabled", "hooks": _hook_against_other_servers("deny-all")}
        elif sandboxed:
            features["hooks"], config["hooks"] = True, _hook_against_other_servers("sandboxed")
        return Launch(program, {}, {}, {"CODEX_CONFIG": config})

    def own_program(self, program: list[str], conversation: str) -> list[str]:
        """Its shared server would keep the conversation locked after the program has ended."""
        return [*program, "cli", "resume", "--no-daemon", conversation]

    def inert_blocks(self, text: str) -> list[Json]:
        """It looks for `$skill` and `[@plugin](...)` in each block by itself."""
        return [text_block(part) for part in _INSIDE_A_MENTION.split(text)]

    def file_access(self, tool_call: Json, earlier: Json) -> FileAccess | None:
        """What it shows as a read or a search is a command."""
        return super().file_access(tool_call, earlier) if tool_call.get("kind") == "edit" else None

    def shell_command(self, tool_call: Json, earlier: Json) -> ShellCommand | None:
        """Only the request has all of it. That copy is left in its quotes if they are of both kinds."""
        given = None if dig(tool_call, "_meta", "is_mcp_tool_call") else tool_call.get("rawInput")
        line = dig(given, "command")
        if (
            isinstance(line, str)
            and line != dig(earlier, "rawInput", "command")
            and len(line) <= LONGEST_LINE
        ):
            with suppress(ValueError):
                (line,) = shlex.split(line)
        return ShellCommand.of(line, dig(given, "cwd"))

    def may_call_server(self, tool_call: Json) -> bool:
        """What it shows as a read or a search is a command."""
        is_mcp = dig(tool_call, "_meta", "is_mcp_tool_call") is True
        return is_mcp or tool_call.get("kind") not in ("execute", "read", "search")

    def is_our_tool(self, tool_call: Json, tools: Tools) -> bool:
        is_mcp = dig(tool_call, "_meta", "is_mcp_tool_call") is True
        return is_mcp and dig(tool_call, "rawInput", "server") == SERVER

    is_our_call = is_our_tool

    def has_compacted(self, update: Json, message: str, used_before: int) -> bool:
        return is_compaction_call(update)

    def goes_on_asking(self, elicitation: Json) -> bool:
        return bool(dig(elicitation, "_meta", "codex", "delivery") == "async")

    def failure(self, error: Json, now: int) -> Failure:
        failure = super().failure(error, now)
        is_full = "ran out of room in the model's context window" in failure.message
        return Failure("passing", failure.message) if is_full else failure  # its next turn compacts

    def signals_idle(self, update: Json) -> bool:
        return _status(update) in ("idle", "systemError")

    def signals_error(self, update: Json) -> bool:
        return _status(update) == "systemError"


def _hook_against_other_servers(policy: str) -> Json:
    """No setting makes it ask about an MCP tool that the user approves, or that calls itself read-only."""
    ours = f"{SERVER}__"
    not_ours = "|".join(f"{ours[:at]}[^{letter}]" for at, letter in enumerate(ours))  # it has no lookahead
    command = f"echo 'The permission policy is {policy}.' >&2; exit 2"
    hook = {"type": "command", "command": command, "timeout": 600, "async": False}
    group = {"matcher": f"^mcp__({not_ours})", "hooks": [hook]}
    # It runs only a hook whose hash it has been given.
    identity = json.dumps({"event_name": "pre_tool_use", **group}, sort_keys=True, separators=(",", ":"))
    trust = {"trusted_hash": f"sha256:{hashlib.sha256(identity.encode()).hexdigest()}"}
    return {"PreToolUse": [group], "state": {"/<session-flags>/config.toml:pre_tool_use:0:0": trust}}


def _status(update: Json) -> object:
    return dig(update, "_meta", "codex", "threadStatus", "type")
