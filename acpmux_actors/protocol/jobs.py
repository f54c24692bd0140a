"""The jobs that a host runs for the daemon, and their results. Each is safe to run twice, or to cut short.

A `worktree` is one of acpmux's, by its branch. A `checkout` is a directory in the person's own. Commits are
full hashes. Lists of files are relative to the repository's top, and are cut at MOST_FILES.
"""

from typing import Generic, Literal, TypeVar

from msgspec import Struct

from acpmux_actors.core.checks import Tests
from acpmux_actors.core.usage import Rate
from acpmux_actors.core.work import Changes, DiffSize, Side

R = TypeVar("R")

MOST_FILES = 200
MOST_DIFF_FILES = 10_000
PATCH_BYTES = 4 << 20
OUTPUT_CHARS = 6_000


class Job(Struct, Generic[R], tag=True, frozen=True):
    """`R` is its result. A job that cannot be done gives an error instead, with the cause and the remedy."""


class Result(Struct, frozen=True):
    pass


# A session's worktree


class Inspected(Result, frozen=True):
    changes: Changes
    unlanded: list[str]  # the files that differ, committed or not, from where it and `base` parted
    unresolved: "list[Conflict]" = []  # if any, nothing was committed
    is_deleted: bool = False  # its worktree is, so nothing else is known


class Inspect(Job[Inspected], frozen=True):
    """With a `message`, it first commits what is uncommitted, and so concludes a merge that is under way."""

    directory: str  # in a worktree; or in a checkout, with no `message`
    base: str  # "" is HEAD
    message: str | None = None
    keep: dict[str, Side] = {}  # for each conflict that has no markers


class Conflict(Result, frozen=True):
    path: str
    has_markers: bool
    # Without markers: the full paths of copies of the two versions. "" for a side that deleted the file.
    mine: str = ""
    theirs: str = ""


class WorktreeUpdated(Result, frozen=True):
    conflicts: list[Conflict] = []


class UpdateWorktree(Job[WorktreeUpdated], frozen=True):
    """Moves a worktree that has nothing unlanded to `tip`. With `merge`, merges `tip` into any other too."""

    worktree: str
    tip: str
    merge: bool = False


class Kept(Result, frozen=True):
    branch: str
    path: str  # "" if only the branch is left
    reason: str


class Cleaned(Result, frozen=True):
    removed: list[str]
    kept: list[Kept]


class Retire(Job[Cleaned], frozen=True):
    """Removes a worktree and its branch unless they hold work that is neither landed nor merged."""

    worktree: str


class Clean(Job[Cleaned], frozen=True):
    """Removes what has all its content in a branch of the person's, by a squash or cherry-pick too.

    With `force`, unmerged commits and files keep nothing.
    """

    worktrees: dict[str, str]  # each with a checkout of its repository, since only its branch may be left
    results: dict[str, str]  # result branches, likewise
    scratch: list[str]  # the checks' worktrees, which hold no work
    spare: list[str] | None  # if set, every worktree of this home but these is included
    force: bool = False


class Unmerged(Result, frozen=True):
    reasons: dict[str, str]  # by branch


class FindUnmerged(Job[Unmerged], frozen=True):
    """Which of these hold work, so that a Clean would keep them. It removes nothing."""

    worktrees: dict[str, str]
    results: dict[str, str]


# The result branch


class StartFound(Result, frozen=True):
    branch: str  # a name that is free; it does not exist yet
    commit: str
    target: str  # the branch that the checkout is on; "" if it is on none
    main_checkout: str = ""  # if it is a linked worktree


class FindStart(Job[StartFound], frozen=True):
    """Finds where a result branch starts, and that git has an identity to commit with."""

    checkout: str
    name: str  # `acpmux/NAME`, with a suffix if that is taken
    commit: str  # "" is the checkout's HEAD
    with_changes: bool = False


class Merged(Result, frozen=True):
    outcome: Literal["merged", "contained", "conflict"]
    commit: str = ""  # the merge commit
    files: list[str] = []  # those that it changes, or that conflict
    size: DiffSize | None = None


class Built(Result, frozen=True):
    branch_at: str  # "" if it is gone. If that is not `tip`, nothing was merged.
    commit: str = ""
    content: str = ""  # the hash of its tree
    merges: list[Merged] = []


class Build(Job[Built], frozen=True):
    """Makes one merge commit for each change in turn, skipping those that conflict. It moves no branch."""

    checkout: str
    branch: str
    tip: str
    changes: list[tuple[str, str]]  # a commit, and the message for its merge
    target: str = ""  # a change that brings commits of this branch is merged, even if it changes no file


class Checked(Result, frozen=True):
    code: int | None  # None if it ran out of time
    output: str  # its end
    log: str  # the path of all of it
    tests: Tests | None = None
    named: list[str] = []  # those of `files` that the output names
    content: str = ""
    note: str = ""  # for people: why a report that it wrote could not be read


class Check(Job[Checked], frozen=True):
    """Runs the check on exactly this commit, in a worktree that is kept from one run to the next."""

    checkout: str
    scratch: str
    commit: str
    command: str
    setup: list[str] | None
    timeout_ms: int
    number: int  # of the run, which names its log
    files: list[str] = []  # not cut


class Moved(Result, frozen=True):
    branch_at: str
    checked_out_in: str = ""  # if so, it was not moved


class Move(Job[Moved], frozen=True):
    """Compare-and-swap, flushed to disk with its objects. A branch that is gone is made at `new`."""

    checkout: str
    branch: str
    old: str
    new: str


class MergedInto(Result, frozen=True):
    outcome: Literal["merged", "contained", "diverged", "conflict", "in_the_way", "changed"]
    target: str
    target_at: str
    files: list[str] = []  # those that conflict, or the person's that it would overwrite
    rejoined: str = ""  # after a squash: a commit with its content, and `commit` and it as its parents
    commit: str = ""  # if it has "changed": the one that was to be merged


class MergeInto(Job[MergedInto], frozen=True):
    """Brings a commit into a branch of the person's, and into its checkout if it has one.

    It changes nothing unless the outcome is "merged". It overwrites no uncommitted or ignored file, but for
    edits that are still just as `start` has them.
    """

    checkout: str
    target: str  # "" is the branch that the checkout is on
    commit: str  # or a branch
    message: str
    squash: bool = False
    is_checked: bool = False  # so a target with commits that it lacks is "diverged", and is not merged
    start: str = ""
    may_restore: bool = False  # commits of `start` that the target has dropped since
    reviewed: str = ""  # a commit. If merging that would give other files, the outcome is "changed".


# Commits on their way between two machines


class Transfer(Struct, frozen=True):
    """One commit with its history. It goes out to a tree's mirror on another machine, or comes home."""

    commit: str
    checkout: str
    mirror: str  # its name
    branch: str  # the result, which the mirror has too
    session: str
    is_homeward: bool = False


class Mirrored(Result, frozen=True):
    """What a mirror needs of the person's repository, beside its commits."""

    project: str  # the one that is trusted, or not
    prefix: str  # of the tree's directory, below the top
    settings: dict[str, str]
    files: dict[str, str]  # in its git directory


class Piece(Result, frozen=True):
    pack: str  # its checksum
    size: int  # of the whole
    offset: int
    data: bytes
    mirrored: Mirrored | None = None  # with the first, on the way out


class ReadPiece(Job[Piece], frozen=True):
    """Of the pack with all that the other end lacks. If `pack` is gone, it gives the start of a new one."""

    transfer: Transfer
    have: list[str]
    pack: str = ""
    offset: int = 0


class Written(Result, frozen=True):
    is_whole: bool
    directory: str = ""  # once a mirror has it: the tree's directory there
    have: list[str] = []
    pack: str = ""
    offset: int = 0  # of the piece that it wants next


class WritePiece(Job[Written], frozen=True):
    """Without a piece, it only says what it lacks."""

    transfer: Transfer
    have: list[str] = []
    piece: Piece | None = None


def next_step(job: "AnyJob", result: Result) -> "AnyJob | None":
    """What the other end of a transfer does with this result."""
    match job, result:
        case ReadPiece(transfer, have), Piece() as piece:
            return WritePiece(transfer, have, piece)
        case WritePiece(transfer), Written(is_whole=False) as lacking:
            return ReadPiece(transfer, lacking.have, lacking.pack, lacking.offset)
    return None


# Diffs


class FileDiff(Result, frozen=True, rename="camel"):
    path: str
    old_path: str | None  # if it was renamed
    added: int
    removed: int
    binary: bool


class Compared(Result, frozen=True):
    size: DiffSize  # of all its files, though `files` stops at MOST_DIFF_FILES
    files: list[FileDiff]
    patch: str
    is_cut: bool  # the patch, at PATCH_BYTES


class Compare(Job[Compared], frozen=True):
    """The diff of each range, and then of a directory's files as they are. It changes nothing."""

    checkout: str  # has the ranges, and the branch of a `directory` whose worktree was deleted
    ranges: list[tuple[str, str]]
    directory: str  # "" for none
    base: str  # the directory is compared with where it and this parted, or with HEAD if git lacks this
    is_sandboxed: bool
    with_patch: bool
    paths: list[str]  # files or folders; none for all


# Prices


class Prices(Result, frozen=True):
    rates: list[Rate]  # by rising `above`; none if the model is unknown


class LookUpPrices(Job[Prices], frozen=True):
    model: str


AnyJob = (
    Inspect
    | Compare
    | UpdateWorktree
    | Retire
    | Clean
    | FindUnmerged
    | FindStart
    | Build
    | Check
    | Move
    | MergeInto
    | LookUpPrices
    | ReadPiece
    | WritePiece
)
