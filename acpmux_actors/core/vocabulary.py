"""The closed sets of words that the store, the wire and the rules share."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

Policy = Literal["ask", "approve-reads", "approve-edits", "sandboxed", "approve-all", "deny-all"]
Outcome = Literal["completed", "errored", "interrupted"]
Delivery = Literal["started", "steered", "queued", "held", "waits_for_slot", "paused"]
Status = Literal[
    "idle", "starting", "running", "waiting", "needs_person", "waits_for_slot", "retrying", "unreachable"
]
WaitReason = Literal["person", "paused", "turn_cap", "mail", "capacity", "nothing_running", "timeout"]
PauseCause = Literal[
    "cancel",
    "stop",
    "retries",
    "budget",
    "unattended",
    "loop",
    "environment",
    "untrusted",
    "landing",
    "settings",
]
TaskState = Literal["waiting", "ready", "running", "landing", "done", "blocked", "failed", "cancelled"]
Access = Literal["read", "edit", "server"]  # "server": it may be a call to an MCP server other than ours
# What an agent is made to ask about, whatever its own settings allow.
Asking = Literal["nothing", "commands", "everything"]
# Where a path leads. The first that holds counts.
Place = Literal[
    "other_checkout",  # for a session in a worktree of acpmux's: any other checkout of that repository
    "settings",  # git's, an agent's or acpmux's, in the session's own directory
    "own",
    "readable",  # the tree's other directories, its temporary files, and installed packages
    "outside",
]
ProvenanceKind = Literal[
    "subsession_message",
    "agent_message",
    "lane_report",
    "turn_cap",
    "announcement",
    "offer_result",
    "auto_resume",
    "transcript",
    "refusal",
    "briefing",
    "landing",
    "tasks",
]

Json = dict[str, Any]

# Exact in JSON, and safe to add to a time.
LARGEST = 2**53 - 1
Positive = Annotated[int, Meta(ge=1, le=LARGEST)]
Dollars = Annotated[float, Meta(ge=0.000001, le=1e9)]
Count = Annotated[int, Meta(ge=0, le=LARGEST)]


class Stored(Struct, omit_defaults=True):
    """What the store keeps. The names and defaults of its fields are part of the stored format."""
