"""OpenCode."""

from typing import ClassVar

from acpmux_actors.core.retry import Failure
from acpmux_actors.core.vocabulary import Json
from acpmux_actors.presets.base import Launch, Preset
from acpmux_actors.protocol.tools import SERVER, TOOLS

# The last rule that matches wins, and settings are merged by key. So ours end in "*", to replace none of the
# user's. An MCP tool is named SERVER_TOOL.
_ASK = dict.fromkeys(["bash*", "edit*", "web*", "*_*"], "ask")
_ALWAYS = {f"{SERVER}_{name}": "allow" for name in TOOLS} | {"task*": "deny"}


class OpenCode(Preset):
    program: ClassVar = ["opencode"]
    agent_name = "OpenCode"
    install = "Install it with `npm install -g opencode-ai`."
    login = "Run `opencode auth login`."
    has_own_allow_rules = True

    def launch(self, program: list[str], strict: bool, speaks_acp: bool = False) -> Launch:
        # An agent's own rules come after the general ones.
        last = (_ASK if strict else {}) | _ALWAYS
        config: Json = {
            "tools": dict.fromkeys(_ASK, False),  # puts these keys first, so that the user's rules win
            "agent": {"build": {"permission": last}, "plan": {"permission": last | {"edit*": "deny"}}},
            "experimental": {"continue_loop_on_deny": True},
        }
        if strict:
            config["default_agent"] = "build"
        merged = {"OPENCODE_CONFIG_CONTENT": config, "OPENCODE_PERMISSION": _ASK | _ALWAYS}
        return Launch([*program, "acp"], {}, {}, merged)

    def tokens(self, prompt_result: Json) -> None:
        """Its `usage` is only that of the turn's last model call, which would make a budget untrue."""

    def failure(self, error: Json, now: int) -> Failure:
        failure = super().failure(error, now)
        if "OpenCode service failure" not in failure.message:
            return failure
        # This is all that it says when the model's provider has no login.
        return Failure(failure.kind, f"{failure.message} Is the model's provider logged in? {self.login}")
