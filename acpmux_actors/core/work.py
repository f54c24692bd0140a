"""A session's work, as git and the landing queue know it."""

from typing import Literal

from acpmux_actors.core.vocabulary import Record

# "file" is the file as it now is in the worktree, which may be gone.
Side = Literal["mine", "theirs", "file"]


class Changes(Record, rename="camel", omit_defaults=False):
    """What git says of a worktree, against where it started."""

    head: str
    commits: int = 0
    added: int = 0  # lines, in those commits
    removed: int = 0
    uncommitted: list[str] = []  # the first few files
    uncommitted_count: int = 0
