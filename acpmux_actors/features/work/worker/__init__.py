"""A session's part: `worktree.py` has the jobs between its turns, `handing_in.py` follows its Finish, and
`task.py` does what the board says."""

from acpmux_actors.features.work.worker import handing_in, task, worktree

__all__ = ["handing_in", "task", "worktree"]
