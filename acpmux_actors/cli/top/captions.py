"""The lines around the list and the transcript: totals, a tree's slots, a session's facts."""

from collections import Counter

from rich.text import Text

from acpmux_actors.cli.text import permission
from acpmux_actors.cli.text import summary as words
from acpmux_actors.cli.text.spans import Span, one_line
from acpmux_actors.cli.top import cells, look
from acpmux_actors.cli.top.swarm import Swarm
from acpmux_actors.client import Record

WIDEST_GAUGE = 12
_TOTALS = [
    ("running", "running", "green"),
    ("waiting", "waiting", "cyan"),
    ("needs_person", "asking you", "urgent"),
    ("waits_for_slot", "awaiting a slot", "yellow"),
    ("retrying", "retrying", "red"),
    ("unreachable", "offline", "red"),
    ("paused", "paused", "yellow"),
    ("failed", "failed", "red"),
]


def totals(swarm: Swarm) -> Text:
    everyone = swarm.summaries.values()
    counts = Counter(summary["status"] for summary in everyone)
    counts["running"] += counts["starting"]
    counts["paused"] = sum(bool(summary["paused"]) for summary in everyone)
    counts["failed"] = sum(bool(summary.get("failure")) for summary in everyone)
    facts = [(f"{counts[status]:,} {label}", style) for status, label, style in _TOTALS if counts[status]]
    quiet = "all quiet" if everyone and counts["idle"] == len(everyone) else ""
    sessions = words.count(len(everyone), "session")
    return look.text(("acpmux  ", "bold"), *look.dotted((sessions, "dim"), (quiet, "dim"), *facts))


def question(asked: Record) -> str:
    if "offerId" in asked:
        return f"{asked.name} offers: {one_line(asked.title)}"
    return f"{asked.name} asks permission: {permission.title(asked.tool_call)}"


def banner(questions: list[Record]) -> Text:
    many = f" ({len(questions):,} open)" if len(questions) > 1 else ""
    return look.text((f"▲ Press a to answer{many}. ", "bold"), question(questions[0]))


def tree(members: list[Record]) -> Text:
    root, settings = members[0], members[0].tree
    in_use = sum(member["holdsSlot"] for member in members[1:])
    width = min(settings.capacity, WIDEST_GAUGE)
    filled = min(width, -(-in_use * width // settings.capacity))
    gauge: list[Span] = [("■" * filled, "green"), ("□" * (width - filled), "faint"), " "]
    budget = words.budget(settings.budget) if any(settings.budget.values()) else ""
    facts = look.dotted(
        words.tree_slots(root, members), (words.usage(settings.spent), "dim"), (budget, "dim")
    )
    return look.text((f"{root.name} ", "bold"), *gauge, *facts)


def keys(width: int, can_resume: bool) -> Text:
    """As many as fit."""
    pairs = [
        ("m", "Message"),
        ("s", "Steer"),
        ("x", "Cancel"),
        *[("r", "Resume")] * can_resume,
        ("b", "Mail"),
    ]
    pairs += [
        ("t", "Cap"),
        ("c", "Slots"),
        ("/", "Find"),
        ("i", "Hide idle"),
        ("z", "Zoom"),
        ("tab", "Scroll"),
    ]
    always = [("?", "Help"), ("q", "Quit")]
    while pairs and len(look.keys(*pairs, *always).plain.rstrip()) > width:
        pairs.pop()
    return look.keys(*pairs, *always)


def filters(swarm: Swarm) -> Text:
    active = look.dotted(
        (swarm.search and f"names with “{one_line(swarm.search)}”", "yellow"),
        ("idle hidden" if swarm.hides_idle else "", "yellow"),
    )
    return look.text(*active, (" · esc lists all", "dim")) if active else look.text()


def session(summary: Record, swarm: Swarm, now: int) -> Text:
    """Its state, then anything that explains why it is not getting on."""
    label, style = cells.status(summary, swarm)
    turn, cap = summary.turn, summary.effective_turn_cap_ms
    age = f" {words.duration(now - turn.started_at)}" if turn else ""
    is_past = turn and cap and now - turn.started_at >= cap
    facts = look.dotted(
        (label + age, style),
        (
            f"{'past its ' if is_past else ''}cap {cells.short_cap(cap)}" if cap else "",
            "red" if is_past else "dim",
        ),
        cells.silence(summary, now),
        ((summary.queued and f"mail {words.mail(summary)}") or "", "yellow" if summary.held else ""),
        (words.usage(summary.usage), "dim"),
        (words.harness(summary), "dim"),
        (one_line(summary.branch or ""), "dim"),
        (one_line(f"on {summary.host}") if summary.host else "", "dim"),
    )
    reasons = [cells.pause(summary), _obstacle(summary, swarm.tree_of(summary), now)]
    return look.text(*facts, *(span for reason in reasons if reason for span in ("\n", reason)))


def _obstacle(summary: Record, members: list[Record], now: int) -> Span:
    if summary.paused:
        return words.how_to_resume(summary), "dim"
    if summary.status == "waits_for_slot":
        holders = ", ".join(each["name"].partition("/")[2] for each in members[1:] if each["holdsSlot"])
        return f"the slots are held by {holders}", "yellow"
    if summary.retry_at:
        return (
            f"retry in {words.duration(summary.retry_at - now)}: {one_line(summary.last_error or '')}",
            "red",
        )
    if summary.turn and summary.turn_cap_noticed == summary.turn.turn_id:
        return "told to end its turn; its digest comes next", "yellow"
    return ""
