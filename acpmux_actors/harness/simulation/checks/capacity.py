"""Agents work only in slots, and a tree hands out no more slots than the person allows."""

from typing import TYPE_CHECKING

from acpmux_actors.harness.simulation.facts import Session

if TYPE_CHECKING:
    from acpmux_actors.harness.simulation.ledger import Ledger


def holders(ledger: "Ledger", root: Session) -> list[str]:
    return [each.name for each in ledger.sessions.values() if each.holds_slot and each.root is root]


def capacity_is_never_passed(ledger: "Ledger", session: Session) -> str | None:
    """Lowering it stops nothing, so it counts only when a slot is taken."""
    assert session.root.capacity
    names, capacity = holders(ledger, session.root), max(session.root.capacity.possible)
    if len(names) > capacity:
        return f"The capacity is {capacity}, and these hold slots: {', '.join(names)}."
    return None


def work_holds_a_slot(ledger: "Ledger", _: object) -> str | None:
    for session in ledger.sessions.values():
        if not (stint := session.stint):
            continue
        if not (turn := stint.turn):
            return f"{session.name} is at work, and the log has no turn of it."
        if not turn.outcome:
            if session.parent and not session.holds_slot:
                return f"{session.name} is at work with no slot."
            continue
        # The process of a cut turn is told to stop. Work that a steer began has no end that can be seen.
        if not (turn.was_cut or (stint.via == "steer" and turn.was_waited_out)):
            return f"{turn} has settled, and its agent is still at work."
    return None


def no_slot_leaks(ledger: "Ledger", _: object) -> str | None:
    for session in ledger.sessions.values():
        if session.holds_slot and session.has_used_slot:
            return f"{session.turn} has settled, and its slot is not released."
    return None
