"""Which permission requests a policy answers without the person."""

from typing import Literal

from acpmux_actors.core.vocabulary import Json, Policy

Verdict = Literal["allow", "reject"]

_READS = ("read", "search", "think")
_ALLOWED = {"approve-reads": _READS, "approve-edits": (*_READS, "edit")}


def verdict(policy: Policy, tool_kind: object) -> Verdict | None:
    if policy == "deny-all":
        return "reject"
    if policy == "approve-all" or tool_kind in _ALLOWED.get(policy, ()):
        return "allow"
    return None


def option_for(verdict: Verdict, options: list[Json]) -> str | None:
    """Chosen by kind, since ids differ between agents. "Always" would outlast a change of policy."""
    for kind in (f"{verdict}_once", f"{verdict}_always"):
        for option in options:
            if option.get("kind") == kind:
                return str(option["optionId"])
    return None
