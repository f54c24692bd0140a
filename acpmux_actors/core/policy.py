"""Which permission requests a policy answers without the person."""

from typing import Literal

from acpmux_actors.core.vocabulary import Access, Asking, Json, Place, Policy

Verdict = Literal["allow", "reject"]


def verdict(policy: Policy, access: Access | None, places: list[Place]) -> Verdict | None:
    """`access` is None for a request that does something else, such as run a command."""
    if policy == "deny-all" or edits_another_checkout(access, places):
        return "reject"
    if policy == "approve-all" or (policy == "sandboxed" and access != "server"):
        return "allow"
    if access == "read" and policy in ("approve-reads", "approve-edits") and "outside" not in places:
        return "allow"
    if access == "edit" and policy == "approve-edits" and set(places) == {"own"}:
        return "allow"
    return None


def asking(denies_all: bool, has_deny_rules: bool) -> Asking:
    return "everything" if denies_all else "commands" if has_deny_rules else "nothing"


def edits_another_checkout(access: Access | None, places: list[Place]) -> bool:
    return access == "edit" and "other_checkout" in places


def always_option(tool_call: Json, options: list[Json]) -> str | None:
    """What a request to change the mode calls "always" is a mode that asks less."""
    lasting = (str(each["optionId"]) for each in options if each.get("kind") == "allow_always")
    return None if tool_call.get("kind") == "switch_mode" else next(lasting, None)


def option_for(verdict: Verdict, options: list[Json]) -> str | None:
    """Chosen by kind, since ids differ between agents. "Always" would outlast a change of policy."""
    for kind in (f"{verdict}_once", f"{verdict}_always"):
        for option in options:
            if option.get("kind") == kind:
                return str(option["optionId"])
    return None
