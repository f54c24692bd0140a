"""From tasks to one checked branch.

    Session ── Finish ──► Landing ── jobs ──► host: git, the check
       ▲                     │ landed, or sent back
    TreeCapacity ◄── ready ── TaskBoard

`worker/` is the session's part, and `tasks/` has the operations. The rules are in `core/tasks.py`,
`core/landing.py` and `core/checks.py`.
"""

from acpmux_actors.features.work import (
    board,
    briefing,
    cleaning,
    diffs,
    landing,
    merging,
    placing,
    tasks,
    worker,
)

__all__ = ["board", "briefing", "cleaning", "diffs", "landing", "merging", "placing", "tasks", "worker"]
