"""What the daemon and a host say to each other.

A *stream* is one conversation on the host: an agent's stdio, a relay's connection, or the connection of an
`acpmux` command that a remote agent runs. The daemon names an agent's stream. The host names the others.
"""

from typing import NamedTuple

VERSION = 1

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


class Write(NamedTuple):
    stream: str
    data: bytes
    needs_cwd: bool = False  # end the agent instead, with "cwd.missing", if its directory has gone


class Stop(NamedTuple):
    """End an agent and every process it started, or close a connection."""

    stream: str
    unless_busy: bool = False  # answer Busy instead if the agent still runs background commands


class RemoveWorktree(NamedTuple):
    """Has no answer, and does nothing to a worktree with uncommitted or unmerged work."""

    branch: str


class Skip(NamedTuple):
    """Keeps the number of a frame that held secrets, and so was never stored."""


# Host to daemon, unnumbered.


class Welcome(NamedTuple):
    version: int
    run: str
    received: int
    pid: int


# Host to daemon, numbered.


class Started(NamedTuple):
    stream: str
    pid: int
    cwd: str
    relay: list[str]  # the argv of this agent's MCP server


class Lines(NamedTuple):
    """Whole lines only, each with its newline."""

    stream: str
    data: bytes


class Exited(NamedTuple):
    """Follows the last Lines of an agent, once all of its processes are gone."""

    stream: str
    cause: str  # "exit", "frame.too_large", "program.missing", "cwd.missing", "cwd.outside", "start.failed"
    detail: str  # for people: the exit code and the end of stderr, the size, or the cause and remedy
    writes: int  # how many Write frames for this stream arrived while the process lived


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


ToHost = Spawn | Write | Stop | RemoveWorktree | Skip
FromHost = Started | Lines | Exited | Busy | Opened | Closed
Frame = Hello | Welcome | Goodbye | Shutdown | Ack | ToHost | FromHost
