"""Each turn runs once, and its parent is told once, truly, how it ended."""

from typing import TYPE_CHECKING

from acpmux_actors.harness.simulation.facts import Stint, Turn

if TYPE_CHECKING:
    from acpmux_actors.harness.simulation.ledger import Ledger


def no_turn_runs_twice(ledger: "Ledger", stint: Stint) -> str | None:
    if stint.turn and sum(each.via == "prompt" for each in stint.turn.stints) > 1:
        return f"The agent was prompted twice for {stint.turn}."
    return None


def one_report_for_each_turn(ledger: "Ledger", turn: Turn) -> str | None:
    """From here on the report is mail like any other, and must arrive once."""
    parent = turn.session.parent
    recipients = [report.recipient for report in turn.reports]
    if recipients == ([parent.name] if parent else []) or (parent and parent.is_doomed and not recipients):
        return None
    return (
        f"{turn} has settled with {len(recipients)} reports{''.join(f', to {each}' for each in recipients)}."
    )


def one_report_in_the_end(ledger: "Ledger", _: object) -> str | None:
    return next(
        filter(None, (one_report_for_each_turn(ledger, turn) for turn in ledger.turns.values())), None
    )


def a_result_is_what_the_agent_did(ledger: "Ledger", turn: Turn) -> str | None:
    ending = turn.stints[0].ending if turn.stints else None
    completed = bool(ending and ending["stop_reason"] not in (None, "cancelled"))
    if turn.outcome == "completed" and not completed:
        return f"{turn} is logged as completed, and its agent did not complete it."
    if turn.was_cut or len(turn.stints) != 1 or not ending:
        return None
    if completed and turn.outcome != "completed":
        return f"{turn} is logged as {turn.outcome}, and its agent completed it."
    reply = ending["said"].split()[-1] if ending["stop_reason"] == "end_turn" else None
    for report in turn.reports:
        if f": {turn.outcome}." not in report.text or (reply and report.text.count(reply) != 1):
            return f"{turn} was {turn.outcome} and said {ending['said']!r}. Its report is {report.text!r}."
    return None


def output_is_logged_once(ledger: "Ledger", turn: Turn) -> str | None:
    """Whatever befell the daemon or the link meanwhile. No agent says the same word twice."""
    ending = turn.stints[0].ending if turn.stints else None
    said = ending["said"].split() if ending and not turn.was_cut else []
    logged = [word for word in " ".join(turn.output.values()).split() if word in said]
    return f"In {turn} the agent said {said}, and the log has {logged}." if logged != said else None
