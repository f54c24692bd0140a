"""Gemini CLI."""

import json
import re
from typing import ClassVar

from acpmux_actors.core.vocabulary import Json
from acpmux_actors.presets.base import Launch, Launching, Preset, ShellCommand, Tools
from acpmux_actors.protocol import options
from acpmux_actors.protocol.acp import dig
from acpmux_actors.protocol.sandbox import AgentFolder
from acpmux_actors.protocol.tools import SERVER

_POLICY_FILE = "{policy}.toml"
_POLICY = """\
[[rule]]  # only the person can end plan mode
toolName = ["invoke_agent", "enter_plan_mode"]
decision = "deny"
priority = 999
"""
_ASK_POLICY = """\
[[rule]]
toolName = ["write_file", "replace", "web_fetch", "google_web_search"]
decision = "ask_user"
priority = 998
"""
_OUR_SERVER_ONLY = """\
[[rule]]  # by full name, since mcpName does not match when a tool is run
toolName = {ours}
decision = "allow"
priority = 998

[[rule]]  # a server marked `trust` would never ask
toolName = "*"
mcpName = "*"
decision = "deny"
priority = 997
"""
_COMMANDS_POLICY = """\
[[rule]]  # without a pattern, it still runs unasked what it thinks safe, such as cat
toolName = "run_shell_command"
argsPattern = "."
decision = "ask_user"
priority = 998
"""
_ASKING_POLICIES = {"nothing": "", "commands": _COMMANDS_POLICY, "everything": _COMMANDS_POLICY + _ASK_POLICY}
# Beside system policies it ignores ours. A shell looks for them, since the agent may be on another machine.
_UNLESS_SYSTEM_POLICIES = """\
for file in /etc/gemini-cli/policies/*.toml "/Library/Application Support/GeminiCli/policies"/*.toml; do
    [ -e "$file" ] || continue
    echo "Gemini cannot be held to this policy or to deny rules beside the system policy $file." \\
        "Choose another policy or another harness." >&2
    exit 1
done
exec "$@"
"""
# What it says of a command: where it runs, and then the model's description. A directory's name may hold "]".
_WHERE = re.compile(r"\[current working directory .*|\[in ([^]]+)\](?: \([^]]*\))?", re.DOTALL)
# It takes a leading shell off by rules of its own, which agree with a shell's only for these quotes.
_UNWRAPPED_ITS_OWN_WAY = re.compile(r"""\s*\S*sh\s+-c\s(?!('[^']*'|"[^"\\$`]*")\Z)""", re.IGNORECASE)
_ACP_FLAGS = {"--acp", "--experimental-acp"}
_TRUST = "GEMINI_CLI_TRUST_WORKSPACE"


class Gemini(Preset):
    program: ClassVar = ["gemini"]
    package = "@google/gemini-cli"
    agent_name = "gemini-cli"
    install = f"Install it with `npm install -g {package}`."
    login = "Run `gemini` and sign in, or set GEMINI_API_KEY."
    mode = "default"
    asking_modes: ClassVar = [mode, "plan"]
    tool_limit_ms = 600_000
    result_bytes = 36_000  # elsewhere than over ACP, it cuts at 40,000 characters
    result_lines = result_bytes
    distrusts_results = True
    waits_before_loop = 4
    project_files: ClassVar = [
        ".env",  # which can set the model's address or any tool's variables; --ignore-env is refused
        ".gemini/.env",
        ".gemini/settings.json",
        ".gemini/agents",
        ".gemini/commands",
        ".gemini/extensions",
        ".gemini/policies",
        ".gemini/sandbox*",
    ]
    folders: ClassVar = [
        AgentFolder(
            ["$GEMINI_CLI_HOME/.gemini", "$HOME/.gemini"],
            settings=[
                *("settings.json", ".env", "trustedFolders.json", "hooks"),
                *("agents", "commands", "extensions", "policies", "skills", "sandbox*"),
            ],
        )
    ]
    reports_tokens = True
    has_own_allow_rules = can_ask_for_every_command = True
    forgets_cut_turns = always_covers_any_file = True

    def launch(self, program: list[str], how: Launching) -> Launch:
        asking, tools, speaks_acp, sandboxed = how
        acp = [] if speaks_acp or _ACP_FLAGS & set(program) else ["--acp"]
        check = ["/bin/sh", "-c", _UNLESS_SYSTEM_POLICIES, "sh"] if asking != "nothing" or sandboxed else []
        servers = _OUR_SERVER_ONLY if asking == "everything" or sandboxed else ""
        own_sandbox = {"GEMINI_SANDBOX": "false"} if sandboxed else {}  # a container would be outside ours
        policy = _POLICY + _ASKING_POLICIES[asking] + servers.format(ours=json.dumps(_full_names(tools)))
        return Launch(
            [*check, *program, *acp, "--admin-policy", _POLICY_FILE],  # --policy would replace the user's own
            {_TRUST: "true"} | own_sandbox,  # in an untrusted folder it starts no MCP server
            {_POLICY_FILE: policy},
        )

    def own_program(self, program: list[str], conversation: str) -> list[str]:
        return [*(word for word in program if word not in _ACP_FLAGS), "--resume", conversation]

    def shell_command(self, tool_call: Json, earlier: Json) -> ShellCommand | None:
        """Gemini makes both the id and the title, which is the command itself."""
        if not str(tool_call.get("toolCallId")).startswith("run_shell_command__"):
            return None
        line, content = str(tool_call.get("title")), tool_call.get("content")
        said = dig(content[0], "content", "text") if isinstance(content, list) and content else None
        where = _WHERE.fullmatch(str(said))
        return ShellCommand(
            line, where[1] or "." if where and not _UNWRAPPED_ITS_OWN_WAY.match(line) else None
        )

    def may_call_server(self, tool_call: Json) -> bool:
        is_named_so = str(tool_call.get("toolCallId")).startswith("mcp_")
        return is_named_so or bool(dig(tool_call, "_meta", "gemini-cli", "mcp"))

    def is_our_tool(self, tool_call: Json, tools: Tools) -> bool:
        return bool(dig(tool_call, "_meta", "gemini-cli", "mcp", "server_name") == SERVER)

    def is_our_call(self, tool_call: Json, tools: Tools) -> bool:
        """Only the id names an MCP tool's server."""
        return str(tool_call.get("toolCallId")).partition("__")[0] in _full_names(tools)

    def model(self, offered: Json) -> str | None:
        """Which of its candidates "auto" took is known only when a turn ends. The last is the cheapest."""
        model = super().model(offered)
        if not (model and model.startswith("auto")):
            return model
        candidates = re.findall(r"gemini-[\w.-]*\w", options.description(offered, options.MODEL))
        return candidates[-1] if candidates else None


def _full_names(tools: Tools) -> list[str]:
    return [f"mcp_{SERVER}_{name}" for name in tools]
