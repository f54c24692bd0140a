"""The promises. Each check is named for the one that it holds, and returns a complaint if that is broken."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

from acpmux_actors.harness.simulation.checks import health, landing, mail, slots, tasks, turns
from acpmux_actors.harness.simulation.facts import Facts

Moment = Literal[
    "logged", "slot taken", "queued", "delivered", "notice sent", "unqueued", "removed", "settled",
    "committed", "began", "seen", "notice seen", "raised", "answered", "heard", "quiet", "finished",
    "task moved", "sent back", "landed", "at work", "tip moved", "worktree moved", "merged", "cleaned",
    "created", "listed", "unanswered",
]  # fmt: skip

CHECKS: dict[Moment, list[Callable[[Facts, Any], str | None]]] = {
    # The log grows.
    "logged": [health.the_log_keeps_what_it_has_said],
    "created": [tasks.a_name_has_one_session],
    "slot taken": [slots.capacity_is_never_passed],
    "queued": [mail.news_is_posted_once],
    "delivered": [turns.no_agent_mail_steers_past_the_cap, slots.a_paused_session_gets_no_mail],
    "notice sent": [turns.a_notice_comes_only_past_the_cap],
    "unqueued": [mail.mail_is_removed_only_on_purpose],
    "removed": [mail.a_session_is_removed_only_on_purpose, landing.no_work_is_lost],
    "settled": [
        turns.one_report_for_each_turn,
        turns.a_result_is_what_the_agent_did,
        turns.output_is_logged_once,
        mail.no_mail_is_lost_in_a_turn,
    ],
    "committed": [slots.work_holds_a_slot, slots.no_slot_leaks, slots.mail_takes_a_free_slot],
    "task moved": [
        tasks.a_task_never_has_two_workers,
        tasks.a_task_starts_only_when_it_may,
        tasks.a_task_is_done_only_when_its_work_has_landed,
    ],
    "sent back": [landing.a_change_is_blamed_only_alone],
    "landed": [landing.the_log_tells_each_landing_truly],
    # acpmux moves a branch.
    "tip moved": [
        landing.every_tip_was_checked,
        landing.a_passing_tip_never_fails_again,
        landing.a_failing_tip_gets_no_worse,
        landing.nothing_lands_twice,
        landing.a_landing_drops_nothing,
        landing.cancelled_work_does_not_land,
        landing.nothing_lands_in_a_paused_tree,
    ],
    "worktree moved": [landing.a_worktree_is_touched_only_between_turns],
    "merged": [landing.the_persons_branch_moves_only_by_a_merge],
    # An agent sees something.
    "at work": [tasks.a_task_starts_on_top_of_what_it_comes_after, tasks.a_worker_has_seen_its_brief],
    "began": [turns.no_turn_runs_twice, slots.work_holds_a_slot],
    "seen": [mail.a_repeat_is_labelled_and_has_a_cause, mail.mail_arrives_as_sent, mail.mail_keeps_its_order],
    "notice seen": [turns.one_notice_and_only_in_its_turn],
    "raised": [health.nothing_raises],
    # A client does.
    "answered": [mail.answers_about_mail_are_true],
    "heard": [health.clients_hear_only_what_is_logged],
    "cleaned": [landing.no_work_is_lost],
    # The faults have stopped, and nothing more happens by itself.
    "quiet": [
        slots.no_work_is_left,
        landing.no_work_is_lost,
        landing.the_persons_files_stay_theirs,
        tasks.an_author_hears_why_its_work_came_back,
    ],
    "unanswered": [tasks.every_request_is_answered],
    "listed": [tasks.the_listing_agrees_with_the_log, tasks.nothing_stays_stuck],
    "finished": [mail.all_mail_arrives, turns.one_report_in_the_end, tasks.every_task_ends],
}


class Violation(NamedTuple):
    check: str
    complaint: str


def first_violation(moment: Moment, facts: Facts, fact: object) -> Violation | None:
    for check in CHECKS[moment]:
        if complaint := check(facts, fact):
            return Violation(check.__name__.replace("_", " "), complaint)
    return None
