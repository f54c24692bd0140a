"""How `run` and `wait` end."""

from acpmux_actors.cli import failure, output
from acpmux_actors.cli.text.spans import one_line
from acpmux_actors.cli.text.summary import how_to_resume, in_tree_order
from acpmux_actors.client import Client, Record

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


def exit_code(result: Record) -> int:
    return ENDINGS[result.state][0]


def list_failed(result: Record) -> None:
    for each in result.get("failed", []):
        output.note((f"{each.name} failed: ", "red"), one_line(each.reason))


def explain(client: Client, name: str, result: Record, remedy: str | None = None) -> None:
    """Says why, unless all went well."""
    code, meaning, usual_remedy = ENDINGS[result.state]
    if result.state in _PAUSES and not remedy:
        paused = (each for each in in_tree_order(client.sessions(name)) if each.paused)
        causes = _PAUSES[result.state]
        stuck = next((each for each in paused if each.name == name or each.get("pauseCause") in causes), None)
        remedy = how_to_resume(stuck, tree=True) if stuck else None
    if code or result.reason:
        reason = f": {one_line(result.reason).rstrip('.')}" if result.reason else ""
        output.note((f"{name} {meaning}{reason}. ", "yellow"), remedy or usual_remedy.format(name=name))
