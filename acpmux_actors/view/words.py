"""The words for a session's state, its limits and its mail."""

import shlex
from typing import NamedTuple

from acpmux_actors.client import as_dict, results
from acpmux_actors.client.results import Limit, QueuedMail, Receipt, Summary
from acpmux_actors.core.names import root_of
from acpmux_actors.view import tool_calls
from acpmux_actors.view.text import Span, clock, count, duration, one_line, unbolded

MINUTE_MS = 60_000


class StatusWords(NamedTuple):
    plain: str  # for listings, which scripts may split at spaces
    sign: str
    label: str
    style: str
    meaning: str = ""

    @property
    def badge(self) -> tuple[str, str]:
        return f"{self.sign} {self.label}", self.style


# By the wire's status. An idle session goes by what holds it, or else by how its last turn ended.
STATUSES = {
    "running": StatusWords("running", "●", "running", "green", "in a turn; ■ marks each that holds a slot"),
    "starting": StatusWords("starting", "◔", "starting", "green"),
    "waiting": StatusWords("waiting", "◐", "waiting", "cyan", "in a turn, waiting for other agents"),
    "delegating": StatusWords("delegating", "◐", "delegating", "cyan", "only its descendants are at work"),
    "checking": StatusWords("checking", "◐", "checking", "cyan", "only its tree's check is at work"),
    "needs_person": StatusWords(
        "needs_person", "▲", "asks you", "urgent", "it waits for your permission or answer"
    ),
    "waits_for_slot": StatusWords("waits_for_slot", "◌", "wants slot", "yellow", "it has mail, and no slot"),
    "stalled": StatusWords("stalled", "●", "stalled", "red", "in a turn, but silent for a long time"),
    "retrying": StatusWords("retrying", "↻", "retrying", "red", "it failed, and starts again after a delay"),
    "unreachable": StatusWords("unreachable", "✗", "offline", "red", "its machine cannot be reached"),
    "paused": StatusWords("paused", "‖", "paused", "yellow", "it takes mail, and waits until you resume it"),
    "errored": StatusWords("idle", "✗", "failed", "red"),
    "interrupted": StatusWords("idle", "○", "stopped", "dim"),
    "completed": StatusWords("idle", "✓", "done", "dim", "like failed and stopped: how its last turn ended"),
    "idle": StatusWords("idle", "○", "idle", "dim"),
}
# By a task's state. Its worker goes by this while it is idle, and so does a task that has none yet.
TASK_STATUSES = {
    "waiting": StatusWords(
        "waiting", "·", "waiting", "dim", "a task that starts when those before it are done"
    ),
    "ready": StatusWords("ready", "◌", "ready", "yellow", "a task that starts when a slot is free"),
    "running": STATUSES["running"],
    "landing": StatusWords("landing", "↓", "landing", "cyan", "its work is being checked, or waits for that"),
    "blocked": StatusWords("blocked", "▲", "blocked", "yellow", "a task that cannot go on without an answer"),
    "failed": StatusWords("failed", "✗", "failed", "red"),
    "cancelled": StatusWords("cancelled", "○", "cancelled", "dim"),
    "done": StatusWords("done", "✓", "done", "dim"),
}
# Those that the person should look at, the most pressing first.
TROUBLES = [
    STATUSES["needs_person"],
    STATUSES["errored"],
    TASK_STATUSES["failed"],
    TASK_STATUSES["blocked"],
    *(STATUSES[each] for each in ("stalled", "unreachable", "retrying")),
]
OUTCOME_STYLES = {"completed": "green", "errored": "red", "failed": "red", "interrupted": "yellow"}
_REMEDIES = {
    "cancel": "Go on with `{resume}`.",
    "stop": "Go on with `{resume}`.",
    "retries": "Put the cause right, then go on with `{resume}`.",
    "budget": "Go on with `{resume_root}`, which renews a spent budget.",
    "unattended": "If it is getting somewhere, go on with `{resume_root}`.",
    "loop": "See why with `acpmux session tail {name}`, then go on with `{resume}`.",
    "environment": "From a shell that has the right variables, run `{resume_root}` or send it mail.",
    "landing": "Put that right, then go on with `{resume_root}`.",
    "settings": "Read that change, and undo it unless you want it. Then go on with `{resume_root}`.",
    "untrusted": "Read those settings, run `acpmux trust {cwd}`, then go on with `{resume}`.",
}
_DELIVERIES = {
    "started": "started a turn of {name}",
    "steered": "steered into the running turn of {name}",
    "queued": "queued for the next turn of {name}",
    "held": "held by the turn cap until the next turn of {name}",
    "waits_for_slot": "waits for a slot for {name}",
    "paused": "paused: it waits for `acpmux session resume {name}`",
}


def tally(number: int, label: str) -> str:
    """Of those with one status."""
    return f"{number:,} {label if number == 1 else label.replace('s ', ' ')}"


def how_to_resume(summary: Summary, tree: bool = False) -> str:
    name, resume = summary.name, f"acpmux session resume {{}}{' --tree' * tree}".format
    remedy, cwd = _REMEDIES[summary.pause_cause or "cancel"], one_line(shlex.quote(summary.cwd))
    return remedy.format(name=name, resume=resume(name), resume_root=resume(root_of(name)), cwd=cwd)


def how_to_inspect(name: str) -> str:
    return f"acpmux session tail {name} --failures"


def silence_ms(summary: Summary, now: int) -> int:
    """A tool that runs accounts for it, until the turn counts as stalled."""
    if not summary.turn or summary.status != "running" or (summary.tool and not summary.stalled):
        return 0
    return now - max(summary.turn.started_at, summary.last_output_at or 0)


def outcome(summary: Summary) -> Span:
    word = "failed" if summary.failure and summary.last_outcome != "errored" else summary.last_outcome or ""
    return word, OUTCOME_STYLES.get(word, "")


def limit(held_by: Limit) -> Span:
    return f"waits until {clock(held_by.until)} for the usage limit of {one_line(held_by.harness)}", "yellow"


def latest(summary: Summary, now: int) -> Span:
    """The running tool and its age, or the line being written, or the start of the final message."""
    if summary.limit:
        return limit(summary.limit)
    if (error := summary.last_error or summary.failure) and not summary.turn:
        return one_line(error), "red"
    if summary.tool and not (summary.status == "needs_person" and summary.last_line):
        title = tool_calls.label({"title": summary.tool.title.replace(f"{summary.cwd}/", "")})
        return f"{duration(now - summary.tool.since)} · {title}", "cyan"
    is_being_written = summary.turn and not summary.last_line.startswith("```")
    line = summary.last_line if is_being_written else summary.first_line or summary.last_line
    return unbolded(one_line(line))


def changes(summary: Summary) -> str:
    """What git said of its worktree when its last turn ended. Empty if that had no work."""
    if not (found := summary.changes):
        return ""
    committed = [f"+{found.added:,} -{found.removed:,}"] * bool(found.commits)
    return ", ".join(committed + [f"{found.uncommitted_count:,} uncommitted"] * bool(found.uncommitted_count))


def harness(summary: Summary) -> str:
    return one_line("/".join(filter(None, [summary.harness, summary.model])))


def mode(summary: Summary) -> str:
    """With the effort."""
    effort = "" if summary.effort in (None, "default") else f"{summary.effort} effort"
    return one_line(", ".join(filter(None, [summary.mode, effort])))


def slots(active: int, capacity: int, waiting: int) -> str:
    return f"{active} of {count(capacity, 'slot')} in use" + (f", {waiting} waiting" if waiting else "")


def cap(ms: int | None) -> str:
    return f"turn cap {-(-ms // MINUTE_MS)} min" if ms else "no turn cap"


def turn_cap(setting: results.settings.TurnCap | Summary) -> str:
    own, ms = setting.turn_cap_ms, setting.effective_turn_cap_ms
    whose = (
        "turned off for this session" if own == 0 else "this session's" if own else "default" if ms else ""
    )
    return f"{cap(ms)} ({whose})" if whose else cap(ms)


def mail(summary: Summary) -> str:
    held = f" ({summary.held} held)" if summary.held else ""
    return f"{summary.queued}{held}" if summary.queued else ""


def mail_state(waiting: QueuedMail) -> str:
    return "held by the turn cap" if waiting.held else "" if waiting.wake else "does not wake"


def sender(kind: str | None, name: str | None) -> str:
    """Only the person's mail has no kind."""
    if not kind:
        return "the person"
    name = one_line(name or "acpmux")
    what = "report" if kind == "lane_report" else kind.replace("_", " ")
    return name if kind.endswith("_message") else f"{name} ({what})"


def receipt(name: str, given: Receipt) -> str:
    repeat = "duplicate, not sent again; the first: " if as_dict(given).get("duplicate") else ""
    return f"{repeat}{_DELIVERIES[given.delivery].format(name=name)} ({given.prompt_id})"
