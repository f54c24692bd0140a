"""What tasks and landing add to the answer of a wait."""

from acpmux_actors.core import names
from acpmux_actors.core.landing import LandingState
from acpmux_actors.core.state import SessionState
from acpmux_actors.core.tasks import CLOSED, STUCK, Task
from acpmux_actors.protocol import wire


def add_to_outcome(
    waited: wire.Waited, members: list[SessionState], tasks: list[Task], result: LandingState | None
) -> None:
    """A tree is done only if its tasks are, and its result passes."""
    top = members[0]
    below = [task for task in tasks if names.is_within(task.name, top.name)]
    for task in below:
        waited.tasks.setdefault(task.state, []).append(task.name)
    waited.unlanded = {each.name: each.work.unlanded for each in members if each.work and each.work.unlanded}
    waited.branch = result.branch if result and result.is_made else None
    if waited.state != "done":
        return
    still_open = [task for task in below if task.state not in CLOSED]
    # A waiting task comes last, since it only waits for one of the others.
    order = ["failed", "blocked", "running", "landing", "ready", "waiting"]
    stuck = min(still_open, key=lambda task: order.index(task.state), default=None)
    if stuck and stuck.state not in STUCK and (pause := _pause_that_holds(still_open, members)):
        waited.state, waited.obstacle = "paused", wire.Obstacle(kind="pause", task=pause[0])
        waited.reason = " is paused: ".join(pause)
    elif stuck:
        waited.state = "needs_person" if stuck.state == "blocked" else "failed"
        waited.reason = ": ".join(filter(None, [f"the task {stuck.name} is {stuck.state}", stuck.reason]))
        waited.obstacle = wire.Obstacle(kind="task", task=stuck.name)
    elif top.work and top.work.trouble and not top.parent_id:
        waited.state, waited.obstacle = "failed", wire.Obstacle(kind="sent_back")
        waited.reason = top.work.trouble
    elif result and result.verdict and not result.verdict.passes:
        waited.state, waited.obstacle = "failed", wire.Obstacle(kind="check")
        waited.reason = f"the check fails on {result.branch}. See {result.verdict.log}"
    elif result and result.lost_tests:
        waited.state, waited.obstacle = "needs_person", wire.Obstacle(kind="lost_tests")
        waited.reason = f"tests that were failing are gone or skipped: {names.listed(result.lost_tests)}"
    elif result and result.tip == result.start and top.name in waited.unlanded:
        waited.state, waited.obstacle = "needs_person", wire.Obstacle(kind="not_handed_in")
        waited.reason = f"nothing has landed: {top.name} did not hand in its work"


def _pause_that_holds(tasks: list[Task], members: list[SessionState]) -> tuple[str, str] | None:
    """The name and the reason of the highest paused session that is one's worker, or above one."""
    reasons = {each.name: each.paused.reason for each in members if each.paused}
    holding = {name for task in tasks for name in names.lineage(task.name) if name in reasons}
    return (name := min(holding), reasons[name]) if holding else None
