"""The words for a session's state."""

import shlex
import time
from collections.abc import Container, Iterable

from acpmux_actors.cli.text.spans import Span, one_line
from acpmux_actors.client import Record
from acpmux_actors.core.names import parent_of, root_of

MINUTE_MS = 60_000
OUTCOME_STYLES = {"completed": "green", "errored": "red", "interrupted": "yellow"}
_STATUS_STYLES = {
    "idle": "",
    "starting": "green",
    "running": "green",
    "waiting": "cyan",
    "unreachable": "red",
}
NAMES_SHOWN = 5
_REMEDIES = {
    "cancel": "Go on with `{resume}`.",
    "stop": "Go on with `{resume}`.",
    "retries": "Put the cause right, then go on with `{resume}`.",
    "budget": "Go on with `{resume_root}`, which renews a used-up budget.",
    "unattended": "If it is getting somewhere, go on with `{resume_root}`.",
    "loop": "See why with `acpmux session tail {name}`, then go on with `{resume}`.",
    "environment": "From a shell that has the right variables, run `{resume_root}` or send it mail.",
    "untrusted": "Read those settings, run `acpmux trust {cwd}`, then go on with `{resume}`.",
}


def now_ms() -> int:
    return round(time.time() * 1000)


def duration(ms: float) -> str:
    minutes, seconds = divmod(max(0, int(ms // 1000)), 60)
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24)
    if days:
        return f"{days}d{hours:02}h"
    if hours:
        return f"{hours}h{minutes:02}m"
    return f"{minutes}m{seconds:02}s" if minutes else f"{seconds}s"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def in_tree_order(summaries: Iterable[Record]) -> list[Record]:
    """Each session before its descendants, and siblings oldest first."""
    paths: dict[str, list[tuple[int, str]]] = {}
    ordered = sorted(summaries, key=lambda summary: summary["name"])
    for summary in ordered:
        paths[summary["name"]] = [*paths.get(summary["parent"], []), (summary["createdAt"], summary["name"])]
    return sorted(ordered, key=lambda summary: paths[summary["name"]])


def status(summary: Record, now: int, delegating: Container[str] = ()) -> Span:
    word = summary["status"]
    if summary["paused"] and word == "idle":
        return "paused", "yellow"
    if word == "idle" and summary["name"] in delegating:
        return "delegating", "cyan"
    text = word
    if turn := summary["turn"]:
        text += f" {duration(now - turn['startedAt'])}"
        silence = now - max(turn["startedAt"], summary["lastOutputAt"] or 0)
        if word == "running" and silence >= 1000:
            text += f", silent {duration(silence)}"
    elif word == "retrying" and summary["retryAt"]:
        text += f" in {duration(summary['retryAt'] - now)}"
    elif summary["waitingSince"]:
        text += f" {duration(now - summary['waitingSince'])}"
    return text + (", paused" if summary["paused"] else ""), _STATUS_STYLES.get(word, "yellow")


def outcome(summary: Record) -> Span:
    if summary.get("failure") and summary["lastOutcome"] != "errored":
        return "failed", "red"
    return summary["lastOutcome"] or "", OUTCOME_STYLES.get(summary["lastOutcome"], "")


def last_line(summary: Record) -> Span:
    if (error := summary["lastError"] or summary.get("failure")) and not summary["turn"]:
        return one_line(error), "red"
    return one_line(summary["lastLine"])


def mail(summary: Record) -> str:
    held = f" ({summary['held']} held)" if summary["held"] else ""
    return f"{summary['queued']}{held}" if summary["queued"] else ""


def harness(summary: Record) -> str:
    return one_line("/".join(filter(None, [summary["harness"], summary["model"]])))


def usage(spent: Record) -> str:
    tokens = f", {count(spent['tokens'], 'token')}" if spent.get("tokens") else ""
    return count(spent["turns"], "turn") + tokens


def budget(limits: Record) -> str:
    words = [count(limits[f"{noun}s"], noun) for noun in ("turn", "token") if limits[f"{noun}s"]]
    return f"budget {', '.join(words)}" if words else "no budget"


def how_to_resume(summary: Record, tree: bool = False) -> str:
    name, resume = summary["name"], f"acpmux session resume {{}}{' --tree' * tree}".format
    remedy = _REMEDIES[summary.get("pauseCause") or "cancel"]
    cwd = one_line(shlex.quote(summary["cwd"]))
    return remedy.format(name=name, resume=resume(name), resume_root=resume(root_of(name)), cwd=cwd)


def some(names: list[str]) -> str:
    return ", ".join(names[:NAMES_SHOWN]) + (
        f" and {len(names) - NAMES_SHOWN:,} more" * (len(names) > NAMES_SHOWN)
    )


def delegating(summaries: Iterable[Record]) -> set[str]:
    """The names of those who have a descendant at work."""
    above: set[str] = set()
    for summary in summaries:
        name = summary["parent"] if summary["status"] != "idle" else None
        while name and name not in above:
            above.add(name)
            name = parent_of(name)
    return above


def slots(active: int, capacity: int, waiting: int) -> str:
    return f"{active} of {count(capacity, 'slot')} in use" + (f", {waiting} waiting" if waiting else "")


def tree_slots(root: Record, members: Iterable[Record]) -> str:
    children = [summary for summary in members if summary["parent"]]
    waiting = sum(summary["status"] == "waits_for_slot" for summary in children)
    return slots(sum(summary["holdsSlot"] for summary in children), root.tree.capacity, waiting)


def minutes(ms: int) -> str:
    return f"{-(-ms // MINUTE_MS)} min"


def turn_cap(cap: Record) -> str:
    if cap.turn_cap_ms == 0:
        return "no turn cap (turned off for this session)"
    if not cap.effective_turn_cap_ms:
        return "no turn cap"
    whose = "default" if cap.turn_cap_ms is None else "this session's"
    return f"turn cap {minutes(cap.effective_turn_cap_ms)} ({whose})"
