"""The help page."""

from acpmux_actors.cli.text.spans import Span
from acpmux_actors.cli.top.cells import STATUSES

_KEYS = {
    "↑ ↓ ← →": "select a session; fold or unfold its descendants",
    "tab, z": "scroll the transcript; give it the whole screen",
    "/, i, esc": "find by name; hide the idle; list all again",
    "a": "answer a permission request or an offer",
    "m, s": "message it for its next turn; steer its running turn",
    "b": "open its mailbox, to Send now or delete",
    "x, r": "cancel and pause it, or its whole subtree; resume",
    "t, c": "set its turn cap; set its tree's capacity",
    "q": "quit; the agents go on",
}
_MEANINGS = {
    "running": "in a turn; ■ marks each that holds one of its tree's slots",
    "waiting": "in a turn, waiting for other agents; it keeps its slot",
    "delegating": "its own turn is over, and descendants are at work",
    "needs_person": "a permission request is open",
    "waits_for_slot": "it has mail, and every slot is in use",
    "retrying": "it failed, and starts again after a delay",
    "unreachable": "its machine cannot be reached; the turn may be going on",
    "paused": "it takes mail and does nothing until you resume it",
    "completed": "idle, like failed and stopped: how its last turn ended",
}


def legend() -> list[Span]:
    spans: list[Span] = []
    for key, does in _KEYS.items():
        spans += [(f"{key:<14}", "cyan"), f"{does}\n"]
    spans.append("\n")
    for status, meaning in _MEANINGS.items():
        label, style = STATUSES[status]
        spans += [(f"{label:<14}", style), f"{meaning}\n"]
    return [*spans, (f"{'3 held':<14}", "yellow"), "past the turn cap, agents' mail waits for the next turn"]
