"""Agents work only in slots, within the capacity. Mail takes a slot whenever it can, unless paused."""

from acpmux_actors.harness.simulation.facts import Facts, LoggedDelivery, MailItem, SessionFacts


def holders(facts: Facts, root: SessionFacts) -> list[str]:
    return [each.name for each in facts.sessions.values() if each.holds_slot and each.root is root]


def capacity_is_never_passed(facts: Facts, session: SessionFacts) -> str | None:
    """Lowering it stops nothing, so it counts only when a slot is taken."""
    assert session.root.capacity
    names, capacity = holders(facts, session.root), max(session.root.capacity.possible)
    if len(names) > capacity:
        return f"The capacity is {capacity}, and these hold slots: {', '.join(names)}."
    return None


def work_holds_a_slot(facts: Facts, _: object) -> str | None:
    for session in facts.sessions.values():
        if not (agent_turn := session.agent_turn):
            continue
        if not (turn := agent_turn.turn):
            return f"{session.name} is at work, and the log has no turn of it."
        if not turn.outcome:
            if session.parent and not session.holds_slot:
                return f"{session.name} is at work with no slot."
            continue
        # The process of a cut turn is told to stop. Work that a steer began has no end that can be seen.
        if not (turn.was_cut or (agent_turn.via == "steer" and turn.was_waited_out)):
            return f"{turn} has settled, and its agent is still at work."
    return None


def no_slot_leaks(facts: Facts, _: object) -> str | None:
    for session in facts.sessions.values():
        if session.holds_slot and session.has_used_slot:
            return f"{session.turn} has settled, and its slot is not released."
    return None


def a_paused_session_gets_no_mail(facts: Facts, delivery: LoggedDelivery) -> str | None:
    """Past a budget, a prompt of the person's still gets its own turn."""
    turn = delivery.turn
    items = [delivery.item] if delivery.steered else [each.item for each in turn.deliveries]
    is_prompted = turn.session.is_over_budget and items[0].kind in ("person", "auto-resume")
    return (
        f"The session is paused, and is sent {delivery.item}."
        if turn.session.paused and not is_prompted
        else None
    )


def mail_takes_a_free_slot(facts: Facts, _: object) -> str | None:
    """In the very step that frees it. A session that has failed is left to `no_work_is_left`."""
    for session in facts.sessions.values():
        is_idle = session.waiting and session.parent and not session.holds_slot and not session.failed_at
        is_held = facts.limited_until.get(session.host, 0) >= facts.world.clock.now
        if is_idle and not (is_held or facts.has_broadcast(session.root)) and (item := _waking(session)):
            assert session.root.capacity
            if len(holders(facts, session.root)) < min(session.root.capacity.possible):
                return f"A slot is free, and nothing starts for {item}."
    return None


def no_work_is_left(facts: Facts, _: object) -> str | None:
    for session in facts.sessions.values():
        if session.in_turn or session.agent_turn:
            return f"{session.turn} never ends."
        if session.holds_slot:
            return f"{session.name} keeps a slot for ever."
        if item := _waking(session):
            return f"Nothing ever starts for {item}."
    return None


def _waking(session: SessionFacts) -> MailItem | None:
    if session.paused or session.is_doomed:
        return None
    return next((item for item in session.waiting.values() if item.wakes), None)
