"""Scripted agents, and the worlds that tests run them in. See docs/testing.md."""

# Every scripted process imports this, so it names only what a script needs.
from acpmux_actors.harness.agent.mail import Mail
from acpmux_actors.harness.agent.tasks import Cancelled
from acpmux_actors.harness.agent.tools import ToolError
from acpmux_actors.harness.agent.turn import Turn

__all__ = ["Cancelled", "Mail", "ToolError", "Turn"]
