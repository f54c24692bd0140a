"""What the daemon and a host say to each other.

A *stream* is one conversation on the host: an agent's stdio, a relay's connection, or the connection of an
`acpmux` command that a remote agent runs. The daemon names an agent's stream. The host names the others.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from acpmux_actors.core.vocabulary import Json, Place

VERSION = 2

# The host replaces this word of an argv with the Python that runs it.
PYTHON = "{python}"


# Daemon to host, unnumbered.


class Hello(NamedTuple):
    """Opens every connection. A host that is not in `run` ends its agents and begins a new run."""

    version: int
    run: str
    received: int
    revive: bool  # start a daemon if this connection ends without Goodbye or Shutdown
    env: dict[str, str] | None  # for trees that have none of their own; None means the host's
    installation: Sequence[Any] | None = None  # of a daemon on this machine: what the host is to start from


class Goodbye(NamedTuple):
    """The daemon leaves on purpose. The agents stay."""


class Shutdown(NamedTuple):
    """End every agent and all that they started, then exit."""


# Daemon to host, numbered.


class Spawn(NamedTuple):
    """Answered by Started, and sooner or later by exactly one Exited. A failed start has no Started."""

    stream: str
    argv: list[str]
    cwd: str
    tree: str
    tree_env: dict[str, str] | None  # the host remembers it for `tree`, in memory; None means as before
    env: dict[str, str]  # laid over the tree's
    files: dict[str, str]  # a word of argv -> the text of a file whose path replaces that word
    within: list[str]  # if any: the real path of cwd must be inside one of these
    branch: str | None  # if set: run in a worktree on this branch, made from cwd's HEAD unless it exists
    setup: list[str] | None  # runs in the worktree until it has succeeded once
    with_changes: bool | None = None  # whether a new worktree gets cwd's uncommitted edits; None refuses any
    merged: Json | None = None  # a variable -> JSON to merge into the JSON that it holds
    umask: int | None = None
    project_files: list[str] | None = None  # a project that has any of these must be one of `trusted`
    trusted: list[str] | None = None  # None if it needs no trust
    start: str | None = None  # the commit that a new branch starts at, in place of cwd's HEAD and edits
    needs_identity: bool = False  # make no worktree where git could not commit
    sandbox: Json | None = None  # a Sandbox. With one, a new worktree is a private clone.
    expands: list[str] | None = None  # the names in `env` whose values people wrote, with `~` or `$NAME`
    replaces: bool = False  # a worktree that was deleted, so any files in its place are moved away


class Write(NamedTuple):
    stream: str
    data: bytes
    needs_cwd: bool = False  # end the agent instead, with "cwd.missing", if its directory has gone


class Stop(NamedTuple):
    """End an agent and every process it started, or close a connection."""

    stream: str
    unless_busy: bool = False  # answer Busy instead if the agent still runs background commands


class RemoveWorktree(NamedTuple):
    """Does nothing to a worktree that holds work. With a `stream`, WorktreeRemoved answers it."""

    branch: str
    stream: str = ""


class Locate(NamedTuple):
    """Where the paths of a permission request lead, with links followed. Located answers it."""

    stream: str
    paths: list[str]
    cwd: str  # the session's directory, which a relative path starts from
    tree: str
    tree_dirs: list[str]
    settings: list[str]  # the names of the files and folders that hold agents' settings
    is_edit: bool = False


class MakeFolders(NamedTuple):
    """The missing folders above files that an agent is about to be allowed to write. Nothing answers it."""

    stream: str
    files: list[str]


class RunJob(NamedTuple):
    """JobDone answers it once, however often it is sent to one run of a host. Stop ends it with no answer."""

    stream: str
    job: Json  # one of `jobs.py`
    tree: str  # "" if it needs no tree's environment
    tree_env: dict[str, str] | None = None
    umask: int | None = None
    delay_ms: int = 0
    after: list[str] | None = None  # agents' streams: first their commands are ended, or their exit awaited
    sandbox: Json | None = None  # for a check


class ForgetTree(NamedTuple):
    """The tree is removed, so its environment and its temporary files can go."""

    tree: str


class Skip(NamedTuple):
    """Keeps the number of a frame that held secrets, and so was never stored."""


# Host to daemon, unnumbered.


class Welcome(NamedTuple):
    version: int
    run: str
    received: int
    pid: int
    # For a daemon on this machine that has just started: each environment, with the trees that have it.
    environments: list[tuple[dict[str, str], list[str]]] | None = None
    is_outdated: bool = False  # it runs another installation than that daemon


# Host to daemon, numbered.


class Started(NamedTuple):
    stream: str
    pid: int
    cwd: str
    relay: list[str]  # the argv of this agent's MCP server
    left_out: list[str] | None = None  # the untracked files that its new worktree did not get
    commit: str = ""  # at which its new worktree starts
    source: str = ""  # for a new private clone: the person's directory that corresponds to `cwd`
    recovered: str = ""  # the folder with the files that were in the place of a deleted worktree


class Lines(NamedTuple):
    """Whole lines only, each with its newline."""

    stream: str
    data: bytes


class Exited(NamedTuple):
    """Follows the last Lines of an agent, once all of its processes are gone."""

    stream: str
    # "exit", "frame.too_large", "program.missing", "cwd.missing", "cwd.outside", "project.untrusted",
    # "worktree.dirty", "sandbox.unavailable" or "start.failed"
    cause: str
    detail: str  # for people: the exit code and the end of stderr, the size, or the cause and remedy
    writes: int  # how many Write frames for this stream arrived while the process lived
    directory: str = ""  # the project that is not trusted, or the checkout that has edits
    files: list[str] | None = None  # its settings, or its edited files


class Located(NamedTuple):
    stream: str
    places: list[Place]  # one for each path


class JobDone(NamedTuple):
    stream: str
    result: Json | None
    error: str = ""


class WorktreeRemoved(NamedTuple):
    stream: str
    path: str
    kept_because: str = ""  # if it is still there


class SettingsChanged(NamedTuple):
    """Files that a tree's sandboxed agents could write, and that run code outside the sandbox."""

    stream: str  # the tree
    files: list[str]


class Busy(NamedTuple):
    stream: str


class Opened(NamedTuple):
    """A relay's stream is `<agent's stream>/<n>`; a command's is `command/<n>`. Both are unique in a run."""

    stream: str
    agent: str | None  # the stream of the agent that the connecting process belongs to, if known


class Closed(NamedTuple):
    stream: str


# Either way, unnumbered.


class Ack(NamedTuple):
    """Carries only the acknowledgement that every packet has."""


ToHost = Spawn | Write | Stop | RemoveWorktree | Locate | MakeFolders | RunJob | ForgetTree | Skip
FromHost = (
    Started | Lines | Exited | Busy | Opened | Closed | Located | JobDone | WorktreeRemoved | SettingsChanged
)
Frame = Hello | Welcome | Goodbye | Shutdown | Ack | ToHost | FromHost
