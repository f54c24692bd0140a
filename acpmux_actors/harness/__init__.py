"""Scripted agents, and the worlds that tests run them in. See docs/testing.md."""

# Every scripted process imports this, and so does every run of pytest: the engine loads only when named.
from typing import TYPE_CHECKING

from acpmux_actors.harness.agent.futures import Cancelled
from acpmux_actors.harness.agent.mail import ReceivedMail
from acpmux_actors.harness.agent.tools import ToolError
from acpmux_actors.harness.agent.turn import Turn

__all__ = ["Cancelled", "CheckRun", "ReceivedMail", "Swarm", "ToolError", "Turn"]

if TYPE_CHECKING:
    from acpmux_actors.harness.swarm import Swarm
    from acpmux_actors.harness.virtual.repository import CheckRun


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from acpmux_actors.harness.swarm import Swarm
    from acpmux_actors.harness.virtual.repository import CheckRun

    return {"Swarm": Swarm, "CheckRun": CheckRun}[name]
