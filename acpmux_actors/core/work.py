"""A session's work, as git and the landing queue know it."""

from typing import Literal

from acpmux_actors.core.vocabulary import Outcome, Stored

MOST_MOVES = 5  # since a task that brings its machine down would do so on each

# "file" is the file as it now is in the worktree, which may be gone.
Side = Literal["mine", "theirs", "file"]


class Changes(Stored, rename="camel", omit_defaults=False):
    """What git says of a worktree, against where it started."""

    head: str
    commits: int = 0
    added: int = 0  # lines, in those commits
    removed: int = 0
    uncommitted: list[str] = []  # the first few files
    uncommitted_count: int = 0


class DiffSize(Stored, omit_defaults=False):
    files: int = 0
    added: int = 0  # lines
    removed: int = 0

    def __add__(self, other: "DiffSize") -> "DiffSize":
        return DiffSize(self.files + other.files, self.added + other.added, self.removed + other.removed)


class LandedChange(Stored, omit_defaults=False):
    name: str  # its author's
    commit: str  # its merge on the result branch
    at: int
    size: DiffSize


class Finish(Stored):
    summary: str
    blocked: bool = False
    keep: dict[str, Side] = {}
    is_final: bool = True  # its own tasks were closed, and no child was at work


class Report(Stored):
    """Of a turn, to the parent."""

    text: str
    outcome: Outcome
    wake: bool
    counts: bool  # for the loop guard


class Work(Stored):
    """Of a session that has a worktree of its own, or is a task's worker."""

    source: str = ""  # the directory that its worktree is made from
    has_worktree: bool = False
    base: str = ""  # the commit at which that started
    is_deleted: bool = False  # that was found gone, and the next start makes it again
    lands: bool = False
    task: int = 0  # its number
    is_persons_task: bool = False
    has_brief: bool = False  # its agent has read its task
    is_closed: bool = False  # its task is done, failed or cancelled

    job: str | None = None  # on its worktree. No turn starts until that is done.
    must_inspect: bool = False
    report: Report | None = None  # waits for what git says
    changes: Changes | None = None
    unlanded: list[str] = []
    offered: str = ""  # the tip that it was last moved to, or could not be
    must_retire: bool = False
    mirrored: str = ""  # on another machine: the last tip that was sent there
    host_trouble: str = ""  # why that could last not be reached
    hosts_left: list[str] = []  # those that it has given up on

    finish: Finish | None = None  # from the end of its turn until the work has landed or come back
    is_queued: bool = False
    sent_back: str | None = None  # why; it is told once the tip is merged into its worktree
    attempts: int = 0
    reminders: int = 0
    wakes: int = 0  # of a root, for a failing tip or a deleted worktree
    trouble: str | None = None  # why a root's last Finish landed nothing
    has_attempt: bool = False  # that Finish was sent back, and it may try again

    @property
    def may_move(self) -> bool:
        return len(self.hosts_left) < MOST_MOVES

    @property
    def is_pending(self) -> bool:
        return bool(self.job or self.must_inspect or self.sent_back)
