"""How `run` and `wait` end."""

from acpmux_actors.cli import failure, output
from acpmux_actors.client import Client
from acpmux_actors.client.results import Waited
from acpmux_actors.view.swarm import SwarmState
from acpmux_actors.view.text import one_line
from acpmux_actors.view.words import how_to_resume

# Each state's exit code, what it means and what to do next. Of several, the earliest here decides.
ENDINGS = {
    "needs_person": (failure.PERSON, "needs the person", "See `acpmux pending`."),
    "capacity": (failure.FAILED, "cannot go on", "End your turn: others need its slot."),
    "timeout": (failure.TIMEOUT, "is still at work", "Wait again, or see `acpmux tree {name}`."),
    "failed": (failure.FAILED, "failed", "See `acpmux session tail {name}`."),
    "paused": (failure.FAILED, "is paused", "See `acpmux tree {name}`."),
    "done": (0, "stopped early", "Its reply may be incomplete."),
}
# The causes of a descendant's pause that give each state.
_PAUSES = {
    "needs_person": ["untrusted"],
    "failed": ["retries"],
    "paused": ["budget", "unattended", "loop", "environment"],
}


def explain(client: Client, name: str, result: Waited, remedy: str | None = None) -> int:
    """Says what failed and why, unless all went well. Returns the exit code."""
    code, meaning, usual_remedy = ENDINGS[result.state]
    for each in result.failed:
        output.note((f"{each.name} failed: ", "red"), one_line(each.reason))
    if not remedy and (causes := _PAUSES.get(result.state)):
        paused = (each for each in SwarmState(client.sessions(name)).listed() if each.paused)
        stuck = next((each for each in paused if each.name == name or each.pause_cause in causes), None)
        remedy = how_to_resume(stuck, tree=True) if stuck else None
    if code or result.reason:
        reason = f": {one_line(result.reason).rstrip('.')}" if result.reason else ""
        output.note((f"{name} {meaning}{reason}. ", "yellow"), remedy or usual_remedy.format(name=name))
    return code
