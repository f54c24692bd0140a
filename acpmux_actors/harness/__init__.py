"""Scripted agents, and the worlds that tests run them in. See docs/testing.md."""

# Every scripted process imports this, and so does every run of pytest: the engine loads only when named.
from typing import TYPE_CHECKING

from acpmux_actors.harness.agent.mail import Mail
from acpmux_actors.harness.agent.tasks import Cancelled
from acpmux_actors.harness.agent.tools import ToolError
from acpmux_actors.harness.agent.turn import Turn

__all__ = ["Cancelled", "Mail", "Swarm", "ToolError", "Turn"]

if TYPE_CHECKING:
    from acpmux_actors.harness.swarm import Swarm


def __getattr__(name: str) -> object:
    if name != "Swarm":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from acpmux_actors.harness.swarm import Swarm

    return Swarm
