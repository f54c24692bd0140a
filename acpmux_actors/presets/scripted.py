"""The agent that follows a script, for the demo and for tests."""

from typing import ClassVar

from acpmux_actors.core.vocabulary import Json
from acpmux_actors.presets.base import Preset
from acpmux_actors.protocol import usage
from acpmux_actors.protocol.acp import dig
from acpmux_actors.protocol.frames import PYTHON
from acpmux_actors.protocol.sandbox import AgentFolder


class Scripted(Preset):
    can_ask_for_every_command = True
    program: ClassVar = [PYTHON, "-P", "-m", "acpmux_actors.harness.agent"]
    folders: ClassVar = [AgentFolder(["$ACPMUX_SESSION_HOME/scripted"])]
    tool_limit_ms = 600_000
    reports_tokens = reports_cost = True

    def model(self, offered: Json) -> None:
        """Those that it offers are made up."""

    def model_named(self, update: Json) -> str | None:
        return usage.model_name(dig(update, "_meta", "model"))
