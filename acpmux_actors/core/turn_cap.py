"""The turn cap: past it, a turn takes no more agent mail, so that it can end."""

COORDINATOR_CAP_MS = 20 * 60_000
LONGEST_CAP_MINUTES = 1440  # that the commands and the live view take
NOTICE_ID_PREFIX = "turn-cap-"


def effective_cap_ms(own: int | None, coordinator: bool) -> int | None:
    """A session's own setting wins, and 0 turns the cap off."""
    if own is not None:
        return own or None
    return COORDINATOR_CAP_MS if coordinator else None


def notice_text(cap_ms: int) -> str:
    minutes = -(-cap_ms // 60_000)
    return (
        f"Turn cap reached ({minutes} min): finish the current step and end your turn; "
        "your inbox digest comes next turn."
    )


def notice_id(turn_id: str) -> str:
    return NOTICE_ID_PREFIX + turn_id
