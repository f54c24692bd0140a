"""Counts what really happened, since a simulator that passes by doing nothing proves nothing."""

from collections import Counter
from collections.abc import Iterator

from acpmux_actors.core.vocabulary import Json
from acpmux_actors.harness.simulation.faults import POINTS
from acpmux_actors.harness.simulation.ledger import Ledger

FAULTS = (
    *(f"daemon dies {point}" for point in POINTS),
    "power loss", "power loss drops commits", "failed commit", "full disk", "actor raises",
    "host dies", "remote host dies", "link drops", "agent killed", "agent exits", "failed start",
    "agent overloaded", "usage limit", "agent fails for good", "agent refuses", "prompt refused as busy",
    "steer turned down", "steer misses its turn", "steer starts a turn", "steer never answered",
    "call dropped", "flaky failure", "check hangs", "check in an outage",
)  # fmt: skip
FEATURES = (
    "turn completed", "turn errored", "turn interrupted", "spawn", "spawn at capacity", "grandchild turn",
    "remote turn", "mail started", "mail steered", "mail queued", "mail held", "mail waits_for_slot",
    "mail paused", "mail attached", "no-wake mail", "interrupt mail", "steer-only taken",
    "steer-only refused", "send now", "mail removed", "repeated promptId", "labelled repeat",
    "prompt delivered again",
    "report", "notice", "turn cap set", "coordinator set", "capacity set", "cancel", "resume",
    "agent interrupted", "session removed", "permission answered", "auto-resume", "retries used up", "stall",
    "late text", "turn budget", "token budget", "loop guard", "fork", "announcement", "urgent announcement",
    "offer result", "agent parked", "conversation restored", "earlier conversation",
    "person's task", "agent's task", "nested task", "task starts after another", "task done", "task blocked",
    "task failed", "task cancelled", "person cancels a task", "agent cancels a task", "queued work cancelled",
    "person retries a task", "agent retries a task", "hand-over", "worker removed", "task summary",
    "landing", "batch of changes", "root's work lands", "landing on a failing tip", "unjudged landing",
    "conflict", "conflict without markers", "markers left in", "change blamed", "changes fail only together",
    "check cannot run", "check changed", "tip got worse", "result moved by hand", "result checked out",
    "landing waits for a checkout", "commit to main", "person's commits land", "merge", "squash", "clean",
    "cherry-pick", "remote task", "commit during a broadcast",
)  # fmt: skip

_STEERS = {
    "failed": "steer turned down",
    "promptRequired": "steer misses its turn",
    "startedNewTurn": "steer starts a turn",
    None: "steer never answered",
}
_PHRASES = {
    "its retries are used up": "retries used up",
    "used its budget": "turn budget",
    "and its budget is": "token budget",
    "loop guard": "loop guard",
    "the check cannot run": "check cannot run",
    "has got worse": "tip got worse",
    "is checked out": "landing waits for a checkout",
    "Your change conflicts": "conflict",
    "still unresolved": "markers left in",
    "The check fails with": "change blamed",
    "has been silent": "stall",
    "spoke between turns": "late text",
}
_TOOLS = {
    ("Agent", None): "spawn",
    ("Agent", "capacity.full"): "spawn at capacity",
    ("InterruptAgent", None): "agent interrupted",
    ("WaitAgent", "tools.timeout"): "call dropped",
}


def count(ledger: Ledger) -> Counter[str]:
    seen = Counter(what for entry in ledger.world.journal for what in _of_entry(entry))
    seen += ledger.happened + Counter(_of_turns(ledger))
    return Counter({what: seen[what] for what in (*FAULTS, *FEATURES)})


def _of_entry(entry: Json) -> Iterator[str]:
    match entry["event"]:
        case "mail":
            yield entry["kind"]
            yield f"mail {entry['via']}"
            if "has no markers. Your version" in entry["body"]:
                yield "conflict without markers"
            if entry["possible_repeat"]:
                yield "labelled repeat"
            if entry["kind"] == "announcement" and entry["via"] != "prompt":
                yield "urgent announcement"
            if entry["kind"] == "report" and "Turn of" not in entry["body"]:
                yield from (
                    _PHRASES[each]
                    for each in ("has been silent", "spoke between turns")
                    if each in entry["body"]
                )
        case "steer" if entry["outcome"] in _STEERS:
            yield _STEERS[entry["outcome"]]
        case "result" if entry["tool"] == "SendMessage" and entry["result"]:
            yield f"mail {entry['result']['delivery']}"
        case "result":
            yield _TOOLS.get((entry["tool"], entry["error"]), "")
        case "opened" if entry["method"] in ("session/resume", "session/load"):
            yield "conversation restored"
        case "request" if entry["text"].startswith(("log: paused", "log: landing_note", "log: sent_back")):
            yield from (what for phrase, what in _PHRASES.items() if phrase in entry["text"])
        case "request" if entry["text"].startswith("log: resumed"):
            yield "resume"
        case "request" if entry["text"].startswith("log: start_failed"):
            yield "failed start"


def _of_turns(ledger: Ledger) -> Iterator[str]:
    for turn in ledger.turns.values():
        yield f"turn {turn.outcome}"
        if turn.session.name.count("/") > 1:
            yield "grandchild turn"
        if turn.session.host:
            yield "remote task" if turn.is_for_task else "remote turn"
        for delivery in turn.deliveries:
            item = delivery.item
            if delivery is not item.deliveries[-1]:
                continue
            if any(each.turn.was_cut and not each.steered for each in item.deliveries[:-1]):
                yield "prompt delivered again"
            if not item.sightings:
                continue
            if item.interrupts or item.steer_only:
                yield "interrupt mail" if item.interrupts else "steer-only taken"
            elif item.kind == "person" and not item.wakes:
                yield "no-wake mail"
