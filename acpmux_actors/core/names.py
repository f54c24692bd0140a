"""A session's name is its path in the tree, matched without case."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

from acpmux_actors.core.errors import Refusal

LONGEST = 64
COMPARED = 200  # with a mistyped name, since that is slow: those most like it in length and letters
_SEGMENT = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.-]*")


def is_valid(segment: str) -> bool:
    return len(segment) <= LONGEST and bool(_SEGMENT.fullmatch(segment))


def full_name(parent: str | None, segment: str) -> str:
    if not is_valid(segment):
        raise Refusal(
            "name.invalid",
            f"{segment[:80]!r} is not a valid name. Use 1 to 64 letters, digits, '_', '-' or '.', "
            "not starting with '-' or '.'.",
        )
    return f"{parent}/{segment}" if parent else segment


def parent_of(name: str) -> str | None:
    return name.rpartition("/")[0] or None


def root_of(name: str) -> str:
    return name.partition("/")[0]


def lineage(name: str) -> Iterator[str]:
    """The name, then those of its ancestors."""
    while name:
        yield name
        name = name.rpartition("/")[0]


def is_below(name: str, ancestor: str) -> bool:
    return name.startswith(ancestor + "/")


def is_within(name: str, top: str) -> bool:
    return name == top or is_below(name, top)


def check_descendant(name: str, agent: str) -> None:
    if not is_below(name, agent):
        raise Refusal(
            "permission.person_required",
            f"{name} is not your descendant, so only the person may stop it. Send it a message instead.",
        )


def branch_for(name: str, session_id: str) -> str:
    """Flat, because git refuses `a/b` beside `a`."""
    return f"acpmux-{re.sub(r'[^A-Za-z0-9_]+', '-', name)[-60:].strip('-')}-{session_id[-10:]}"


@lru_cache(256)
def worktree_of(cwd: str) -> tuple[str, str] | None:
    """The path and the branch of the worktree of acpmux's that a directory is in."""
    found = re.match(r".*/worktrees/(acpmux-[\w-]+)(?=/|$)", cwd)
    return (found[0], found[1]) if found else None


def listed(items: list[str], most: int = 10) -> str:
    return ", ".join(items[:most]) + (f" and {len(items) - most:,} more" if len(items) > most else "")


def not_found(wanted: str, names: Iterable[str]) -> Refusal:
    from difflib import get_close_matches
    from heapq import nlargest

    spellings: dict[str, list[str]] = {}
    for name in names:
        for spelling in {name.lower(), name.lower().rpartition("/")[2]}:
            spellings.setdefault(spelling, []).append(name)
    typed = wanted[:200].lower()
    pairs = {typed[at : at + 2] for at in range(len(typed))[-32:]}

    def likeness(spelling: str) -> int:
        return sum(map(spelling.__contains__, pairs)) - abs(len(spelling) - len(typed))

    matches = get_close_matches(typed, nlargest(COMPARED, spellings, key=likeness), cutoff=0.7)
    near = list(dict.fromkeys(name for match in matches for name in spellings[match]))[:3]
    hint = f"Did you mean {' or '.join(near)}?" if near else "`acpmux ls` lists the sessions."
    return Refusal("session.not_found", f"No session is named {wanted[:200]!r}. {hint}", suggestions=near)
