"""Each turn runs once, and is reported once and truly. Past its cap it gets one notice and no agent mail."""

from acpmux_actors.harness.simulation.facts import AgentTurn, Facts, LoggedDelivery, TurnFacts


def no_turn_runs_twice(facts: Facts, agent_turn: AgentTurn) -> str | None:
    if agent_turn.turn and sum(each.via == "prompt" for each in agent_turn.turn.agent_turns) > 1:
        return f"The agent was prompted twice for {agent_turn.turn}."
    return None


def one_report_for_each_turn(facts: Facts, turn: TurnFacts) -> str | None:
    """From here on the report is mail like any other, and must arrive once."""
    waits_for_git = turn.session.branch in facts.world.repository.worktrees and not turn.reports
    return None if waits_for_git else _miscounted_reports(turn)


def _miscounted_reports(turn: TurnFacts) -> str | None:
    parent = None if turn.is_for_task else turn.session.parent
    recipients = [report.recipient for report in turn.reports]
    if recipients == ([parent.name] if parent else []) or (parent and parent.is_doomed and not recipients):
        return None
    return (
        f"{turn} has settled with {len(recipients)} reports{''.join(f', to {each}' for each in recipients)}."
    )


def one_report_in_the_end(facts: Facts, _: object) -> str | None:
    return next(filter(None, map(_miscounted_reports, facts.turns.values())), None)


def a_result_is_what_the_agent_did(facts: Facts, turn: TurnFacts) -> str | None:
    ending = turn.agent_turns[0].ending if turn.agent_turns else None
    completed = bool(ending and ending["stop_reason"] not in (None, "cancelled"))
    if turn.outcome == "completed" and not completed:
        return f"{turn} is logged as completed, and its agent did not complete it."
    if turn.was_cut or len(turn.agent_turns) != 1 or not ending:
        return None
    if completed and turn.outcome != "completed":
        return f"{turn} is logged as {turn.outcome}, and its agent completed it."
    reply = ending["said"].split()[-1] if ending["stop_reason"] == "end_turn" else None
    for report in turn.reports:
        if f": {turn.outcome}." not in report.text or (reply and report.text.count(reply) != 1):
            return f"{turn} was {turn.outcome} and said {ending['said']!r}. Its report is {report.text!r}."
    return None


def output_is_logged_once(facts: Facts, turn: TurnFacts) -> str | None:
    """Whatever befell the daemon or the link meanwhile. No agent says the same word twice."""
    ending = turn.agent_turns[0].ending if turn.agent_turns else None
    said = ending["said"].split() if ending and not turn.was_cut else []
    logged = [word for word in " ".join(turn.output.values()).split() if word in said]
    return f"In {turn} the agent said {said}, and the log has {logged}." if logged != said else None


def no_agent_mail_steers_past_the_cap(facts: Facts, delivery: LoggedDelivery) -> str | None:
    """Whatever an agent sees must match a delivery, so this also covers mail that is not logged."""
    item, turn = delivery.item, delivery.turn
    if delivery.steered and item.from_agent and not item.sent_now:
        age, cap = delivery.at - turn.started_at, max(turn.session.caps)
        if age >= cap:
            return f"{turn} is {age} ms old with a cap of {cap} ms, and was steered {item}."
    return None


def a_notice_comes_only_past_the_cap(facts: Facts, turn: TurnFacts) -> str | None:
    if facts.world.clock.now - turn.started_at < min(turn.session.caps):
        return f"{turn} is sent the notice before its cap."
    if not any(item.from_agent for item in turn.session.waiting.values()):
        return f"{turn} is sent the notice, and no agent mail waits."
    return None


def one_notice_and_only_in_its_turn(facts: Facts, turn: TurnFacts) -> str | None:
    if not turn.notices_sent:
        return f"The agent got a notice in {turn}, which was sent none."
    return f"The agent got a second notice in {turn}." if turn.notices_seen > 1 else None
