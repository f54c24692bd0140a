"""OpenCode."""

from typing import ClassVar

from acpmux_actors.core.retry import Failure
from acpmux_actors.core.vocabulary import Json
from acpmux_actors.presets.base import FileAccess, Launch, Launching, Preset, ShellCommand, Tools
from acpmux_actors.protocol.acp import dig
from acpmux_actors.protocol.sandbox import AgentFolder
from acpmux_actors.protocol.tools import SERVER

# The last rule that matches wins, and settings are merged by key. So ours end in "*", to replace none of the
# user's. An MCP tool is named SERVER_TOOL.
_ASK = dict.fromkeys(["bash*", "edit*", "web*", "*_*"], "ask")
# Other servers' tools ask whatever a project allows. Its two questions that are named like them do not.
_SANDBOXED = {"*_*": "ask", "external_directory*": "allow", "doom_loop*": "allow"}
_NEVER = {"task*": "deny", "plan_enter*": "deny"}
_SUMMARY_HEADINGS = ("## Objective", "## Work State", "## Next Move")


class OpenCode(Preset):
    program: ClassVar = ["opencode"]
    package = "opencode-ai"
    agent_name = "OpenCode"
    install = f"Install it with `npm install -g {package}`."
    login = "Run `opencode auth login`."
    asking_modes: ClassVar = ["build", "plan"]  # any other is an agent with rules of its own
    result_bytes = 48_000
    result_lines = 1_800
    always_covers_any_file = True
    reports_cost = True
    fork_keeps_directory = True
    # A skill is also a command, whose text can run a shell.
    project_files: ClassVar = [
        "opencode.json",
        "opencode.jsonc",
        ".opencode",
        ".agents/skills",
        ".claude/skills",
    ]
    folders: ClassVar = [
        AgentFolder(["$XDG_DATA_HOME/opencode", "$HOME/.local/share/opencode"], settings=["bin"]),
        AgentFolder(["$XDG_STATE_HOME/opencode", "$HOME/.local/state/opencode"]),
        AgentFolder(["$XDG_CONFIG_HOME/opencode", "$HOME/.config/opencode"], parts=[]),  # it need only exist
    ]
    has_own_allow_rules = can_ask_for_every_command = True

    def launch(self, program: list[str], how: Launching) -> Launch:
        asking, tools, speaks_acp, sandboxed = how
        always = dict.fromkeys(_full_names(tools), "allow") | _NEVER
        # An agent's own rules come after the general ones.
        asked = {"nothing": {}, "commands": {"bash*": "ask"}, "everything": _ASK}[asking]
        last = asked | (_SANDBOXED if sandboxed else {}) | always
        config: Json = {
            "tools": dict.fromkeys(_ASK, False),  # puts these keys first, so that the user's rules win
            "agent": {"build": {"permission": last}, "plan": {"permission": last | {"edit*": "deny"}}},
            "experimental": {"continue_loop_on_deny": True},
            "tool_output": {"max_bytes": 51_200, "max_lines": 2_000},
        }
        if asking != "nothing" or sandboxed:
            config["default_agent"] = "build"
        merged = {"OPENCODE_CONFIG_CONTENT": config, "OPENCODE_PERMISSION": _ASK | always}
        return Launch(program if speaks_acp or "acp" in program else [*program, "acp"], {}, {}, merged)

    def file_access(self, tool_call: Json, earlier: Json) -> FileAccess | None:
        kind, given = tool_call.get("kind"), tool_call.get("rawInput")
        if kind == "other" and dig(given, "parentDir") and isinstance(path := dig(given, "filepath"), str):
            # Leave to go outside its directory, for one call. The request does not say what that call does.
            return FileAccess("edit" if earlier.get("kind") == "edit" else "read", [path])
        if kind == "search" and dig(given, "pattern") and not dig(given, "path"):
            return FileAccess("read", ["."])
        return super().file_access(tool_call, earlier)

    def own_program(self, program: list[str], conversation: str) -> list[str]:
        return [*(word for word in program if word != "acp"), "--session", conversation]

    def shell_command(self, tool_call: Json, earlier: Json) -> ShellCommand | None:
        """Before one that goes outside its directory, it asks for leave to do that."""
        given, is_shell = tool_call.get("rawInput"), tool_call.get("kind") == "execute"
        if not isinstance(line := dig(given, "command"), str) or not (is_shell or dig(given, "directories")):
            return None
        if not is_shell or self.asks_early(tool_call, earlier):
            return ShellCommand(line, None)
        return ShellCommand.of(line, dig(earlier, "rawInput", "workdir"))

    def asks_early(self, tool_call: Json, earlier: Json) -> bool:
        """Only an update has the command's directory."""
        shown, asked = (dig(each, "rawInput", "command") for each in (earlier, tool_call))
        return tool_call.get("kind") == "execute" and shown != asked

    def is_our_call(self, tool_call: Json, tools: Tools) -> bool:
        """The title of a call of another kind is a command, a pattern or a path."""
        return tool_call.get("kind") == "other" and tool_call.get("title") in _full_names(tools)

    def has_compacted(self, update: Json, message: str, used_before: int) -> bool:
        """It gives its usage only when a turn ends, but it says the summary, which has a set form."""
        return all(heading in message for heading in _SUMMARY_HEADINGS)

    def tokens(self, prompt_result: Json) -> None:
        """Its `usage` is only that of the turn's last model call, which would make a budget untrue."""

    def failure(self, error: Json, now: int) -> Failure:
        failure = super().failure(error, now)
        if "OpenCode service failure" not in failure.message:
            return failure
        # This is all that it says when the model's provider has no login.
        message = f"{failure.message} Is the model's provider logged in? {self.login}"
        return Failure("passing", message, needs="login")


def _full_names(tools: Tools) -> list[str]:
    """A pattern would also match the tools of a server whose name begins as ours does."""
    return [f"{SERVER}_{name}" for name in tools]
