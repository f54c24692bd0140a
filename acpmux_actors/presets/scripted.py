"""The agent that follows a script, for the demo and for tests."""

from typing import ClassVar

from acpmux_actors.presets.base import Preset
from acpmux_actors.protocol.frames import PYTHON


class Scripted(Preset):
    can_ask_for_every_command = True
    program: ClassVar = [PYTHON, "-P", "-m", "acpmux_actors.harness.agent"]
    tool_limit_ms = 600_000
    reports_tokens = True
