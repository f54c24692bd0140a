"""How `run` and `wait` end."""

from acpmux_actors.cli import failure, output
from acpmux_actors.cli.text.spans import one_line
from acpmux_actors.cli.text.summary import how_to_resume
from acpmux_actors.client import Record

# Each state's exit code, what it means and what to do next. Of several, the earliest here decides.
ENDINGS = {
    "needs_person": (failure.PERSON, "needs the person", "See `acpmux pending`."),
    "capacity": (failure.FAILED, "cannot go on", "End your turn: others need its slot."),
    "timeout": (failure.TIMEOUT, "is still at work", "Wait again, or see `acpmux tree {name}`."),
    "failed": (failure.FAILED, "failed", "See `acpmux session tail {name}`."),
    "paused": (failure.FAILED, "is paused", ""),
    "done": (0, "stopped early", "Its reply may be incomplete."),
}


def exit_code(result: Record) -> int:
    return ENDINGS[result.state][0]


def explain(name: str, result: Record, remedy: str | None = None) -> None:
    """Says why, unless all went well."""
    code, meaning, usual_remedy = ENDINGS[result.state]
    if result.state == "paused":
        usual_remedy = how_to_resume(name, result.reason or "", tree=True)
    if code or result.reason:
        reason = f": {one_line(result.reason).rstrip('.')}" if result.reason else ""
        output.note((f"{name} {meaning}{reason}. ", "yellow"), remedy or usual_remedy.format(name=name))
