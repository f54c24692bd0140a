"""How `run` and `wait` end."""

from acpmux_actors.cli import failure, output
from acpmux_actors.client import Client
from acpmux_actors.client.results import Waited
from acpmux_actors.core.names import root_of
from acpmux_actors.view import board, spending
from acpmux_actors.view.outcome import WorkOutcome, ask_to_finish
from acpmux_actors.view.swarm import Need, SwarmState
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
    "paused": ["budget", "unattended", "loop", "environment", "settings"],
}


def explain(client: Client, name: str, result: Waited, remedy: str | None = None) -> int:
    """Says what landed, what it cost, and what failed and why. Returns the exit code."""
    code, meaning, usual_remedy = ENDINGS[result.state]
    reason, failed_tasks = result.reason, set(result.tasks.get("failed", ()))
    if result.tasks or result.branch:
        outcome = WorkOutcome(
            name, result, client.tasks(name), client.events(root_of(name), kinds=board.NEWS)
        )
        for line in outcome.lines():
            output.note(*output.stderr.fitted(line))
        if obstacle := outcome.obstacle():
            meaning, (reason, usual_remedy) = "is not done", obstacle
    if result.usage.turns:
        output.note((f"{name} used {spending.usage(result.usage)}.", "dim"))
    for each in result.failed:
        if each.name not in failed_tasks:
            output.note((f"{each.name} failed: ", "red"), one_line(each.reason))
    if not remedy and result.state == "needs_person" and (needs := asked(client, name)):
        more = f" `acpmux pending` lists all {len(needs):,}." if needs[1:] else ""
        usual_remedy = needs[0].remedy + more
    if not remedy and (causes := _PAUSES.get(result.state)):
        paused = (each for each in SwarmState(client.sessions(name)).listed() if each.paused)
        stuck = next((each for each in paused if each.name == name or each.pause_cause in causes), None)
        remedy = how_to_resume(stuck, tree=True) if stuck else None
    if code or reason:
        reason = f": {one_line(reason).rstrip('.')}" if reason else ""
        gap = "\n" if result.tasks or result.branch else " "
        output.note(
            (f"{name} {meaning}{reason}.{gap}", "yellow"), remedy or usual_remedy.replace("{name}", name)
        )
    return code


def asked(client: Client, name: str) -> list[Need]:
    """By that session and its descendants."""
    swarm = SwarmState(client.sessions(name))
    swarm.take_requests(client.asked())
    return swarm.asked


def next_command(client: Client, name: str, result: Waited, is_merged: bool = False) -> str:
    """Empty unless there is work to merge, and nothing that `explain` would have done first."""
    if result.state != "done" or not result.branch:
        return ""
    tasks = client.tasks(name)
    if not is_merged and tasks.tip != tasks.start:
        return f"acpmux merge {name}"
    if name in result.unlanded:
        return ask_to_finish(name)
    return f"acpmux clean {name}"


def suggest(command: str) -> None:
    if command:
        output.note("Next: ", (command, "cyan"))
