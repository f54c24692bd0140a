"""The promises. Each check is named for the one that it holds, and returns a complaint if that is broken."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from acpmux_actors.harness.simulation.checks import capacity, health, mail, reports, turn_cap, waking

if TYPE_CHECKING:
    from acpmux_actors.harness.simulation.ledger import Ledger

Moment = Literal[
    "logged", "slot taken", "queued", "delivered", "notice sent", "unqueued", "removed", "settled",
    "committed", "began", "seen", "notice seen", "raised", "answered", "heard", "quiet", "finished",
]  # fmt: skip

CHECKS: dict[Moment, list[Callable[["Ledger", Any], str | None]]] = {
    # The log grows.
    "logged": [health.the_log_keeps_what_it_has_said],
    "slot taken": [capacity.capacity_is_never_passed],
    "queued": [mail.news_is_posted_once],
    "delivered": [turn_cap.no_agent_mail_steers_past_the_cap, waking.a_paused_session_gets_no_mail],
    "notice sent": [turn_cap.a_notice_comes_only_past_the_cap],
    "unqueued": [mail.mail_is_removed_only_on_purpose],
    "removed": [mail.a_session_is_removed_only_on_purpose],
    "settled": [
        reports.one_report_for_each_turn,
        reports.a_result_is_what_the_agent_did,
        reports.output_is_logged_once,
        mail.no_mail_is_lost_in_a_turn,
    ],
    "committed": [capacity.work_holds_a_slot, capacity.no_slot_leaks, waking.mail_takes_a_free_slot],
    # An agent sees something.
    "began": [reports.no_turn_runs_twice, capacity.work_holds_a_slot],
    "seen": [mail.a_repeat_is_labelled_and_has_a_cause, mail.mail_arrives_as_sent, mail.mail_keeps_its_order],
    "notice seen": [turn_cap.one_notice_and_only_in_its_turn],
    "raised": [health.nothing_raises],
    # A client does.
    "answered": [mail.answers_about_mail_are_true],
    "heard": [health.clients_hear_only_what_is_logged],
    # The faults have stopped, and nothing more happens by itself.
    "quiet": [waking.no_work_is_left],
    "finished": [mail.all_mail_arrives, reports.one_report_in_the_end],
}


class Violation(NamedTuple):
    check: str
    complaint: str


def first_violation(moment: Moment, ledger: "Ledger", fact: object) -> Violation | None:
    for check in CHECKS[moment]:
        if complaint := check(ledger, fact):
            return Violation(check.__name__.replace("_", " "), complaint)
    return None
