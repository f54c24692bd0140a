"""One per tree that has tasks: starts each when it can, follows its worker, and tells the adders.

`actor.py` routes the messages, `editing.py` adds, cancels and retries, `workers.py` starts and follows, and
`standings.py` claims slots.
"""

from acpmux_actors.features.work.board.actor import TaskBoard
from acpmux_actors.features.work.board.editing import added
from acpmux_actors.features.work.board.workers import draft_worker

__all__ = ["TaskBoard", "added", "draft_worker"]
