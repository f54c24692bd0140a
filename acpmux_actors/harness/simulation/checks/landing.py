"""What reaches a result branch has been checked, arrives once, and is no worse. No work is ever lost."""

from acpmux_actors.core.vocabulary import Json
from acpmux_actors.harness.simulation.facts import Facts, SessionFacts
from acpmux_actors.harness.simulation.project import marks_in, tests_of
from acpmux_actors.harness.simulation.work_facts import TipMove, author_of
from acpmux_actors.harness.virtual.repository import MARKER, Files


def every_tip_was_checked(facts: Facts, move: TipMove) -> str | None:
    """After a squash the tip gets a new commit with the same files."""
    is_checked = any(commit == move.new.id for commit, _ in facts.world.repository.checked)
    if facts.work.results[move.root].has_check and not is_checked and move.new.files != move.old.files:
        return f"{move.new.id[:7]} is the tip of {move.root}, and the check never ran on it."
    return None


def a_passing_tip_never_fails_again(facts: Facts, move: TipMove) -> str | None:
    failing = [test for test, passes in tests_of(move.new.files).items() if not passes]
    if failing and facts.work.results[move.root].verdicts.get(move.old.id):
        return f"The tip of {move.root} had passed, and now {failing[0]} fails on it."
    return None


def a_failing_tip_gets_no_worse(facts: Facts, move: TipMove) -> str | None:
    """If its report is usable."""
    before, after = tests_of(move.old.files), tests_of(move.new.files)
    if not facts.work.results[move.root].reports.get(move.old.id) or all(after.values()):
        return None
    broken = [test for test, passes in before.items() if passes and not after.get(test)]
    return f"{broken[0]} had passed on the tip of {move.root}, and now does not." if broken else None


def nothing_lands_twice(facts: Facts, move: TipMove) -> str | None:
    changes = [merge.parents[-1] for merge in move.merges]
    for merge, change in zip(move.merges, changes, strict=True):
        if change in facts.work.results[move.root].merged or changes.count(change) > 1:
            return f"{merge.message!r} lands a second time."
    return None


def a_landing_drops_nothing(facts: Facts, move: TipMove) -> str | None:
    repository, present = facts.world.repository, marks_in(move.new.files)
    if not repository.contains(move.new.id, move.old.id):
        return f"The tip of {move.root} has left {move.old.id[:7]} behind."
    if any(MARKER in text for text in move.new.files.values()):
        return f"The tip of {move.root} has conflict markers."
    for merge in move.merges:
        if missing := marks_in(repository[merge.parents[-1]].files) - present:
            return f"{merge.message!r} lands without {min(missing)}."
    return None


def cancelled_work_does_not_land(facts: Facts, move: TipMove) -> str | None:
    for merge in move.merges:
        if (task := facts.work.tasks.get(author_of(merge))) and task.state == "cancelled":
            return f"{task.name} is cancelled, and its work lands."
    return None


def nothing_lands_in_a_paused_tree(facts: Facts, move: TipMove) -> str | None:
    """But for a move that had begun, and for the person's own commits."""
    root, result = facts.sessions.get(move.root), facts.work.results[move.root]
    authors = [name for name in map(author_of, move.merges) if name.startswith(move.root)]
    if root and root.paused and result.has_check and authors and move.new.id not in result.unpaused:
        return f"The work of {authors[0]} lands, though the tree was paused before its check ended."
    return None


def the_log_tells_each_landing_truly(facts: Facts, fact: tuple[SessionFacts, Json]) -> str | None:
    root, landed = fact
    repository, result = facts.world.repository, facts.work.results[root.name]
    if landed["commit"] in result.announced:
        return f"The log says twice that {landed['name']} has landed as {landed['commit'][:7]}."
    if not repository.contains(result.tips[-1], landed["commit"]):
        return f"The log says that {landed['name']} has landed, and the result lacks {landed['commit'][:7]}."
    written = facts.work.authors[landed["name"]].finishes.get(landed["summary"], set())
    if (missing := written - marks_in(repository[landed["commit"]].files)) and not facts.work.may_discard:
        return f"{landed['name']} has landed without {min(missing)}, which it had handed in."
    return None


def a_change_is_blamed_only_alone(facts: Facts, fact: tuple[SessionFacts, Json]) -> str | None:
    """A tip with that change and no other must have the same files as a run that failed."""
    root, sent_back = fact
    if not sent_back["reason"].startswith("The check fails"):
        return None
    repository, tips = facts.world.repository, facts.work.results[root.name].tips
    failed = [repository[commit].files for commit, ran in repository.checked if ran.code]
    merges = [each for each in repository.commits.values() if author_of(each) == sent_back["name"]]
    if not any(each.parents[0] in tips and each.files in failed for each in merges):
        return f"{sent_back['name']} is blamed, and the check has never failed on its change alone."
    return None


def a_worktree_is_touched_only_between_turns(facts: Facts, branch: str) -> str | None:
    for session in facts.sessions.values():
        if session.agent_turn and session.in_turn and branch == session.branch:
            return f"acpmux moves the branch of {session.name} in {session.turn}."
    return None


def the_persons_branch_moves_only_by_a_merge(facts: Facts, _: object) -> str | None:
    """And in a tree with a check, only to files that passed it, unless the merge is forced."""
    repository, asked = facts.world.repository, facts.work.merges_asked
    if not asked:
        return "acpmux moves main, and the person has asked for no merge."
    if any(each.force or not facts.work.results[each.name].has_check for each in asked):
        return None
    passed = (repository[commit].files for commit, ran in repository.checked if not ran.code)
    return None if repository["main"].files in passed else "What is merged into main never passed the check."


def the_persons_files_stay_theirs(facts: Facts, _: object) -> str | None:
    repository = facts.world.repository
    present, expected = marks_in(repository.checkout.files), marks_in(repository["main"].files)
    if differing := present ^ (expected | facts.work.persons_marks):
        return (
            f"The person's checkout has {'gained' if min(differing) in present else 'lost'} {min(differing)}."
        )
    return None


def no_work_is_lost(facts: Facts, _: object) -> str | None:
    repository = facts.world.repository
    places: list[Files] = [repository[branch].files for branch in repository.branches]
    places += [each.files for each in (repository.checkout, *repository.worktrees.values())]
    if not facts.work.may_discard and (lost := facts.work.marks.difference(*map(marks_in, places))):
        return f"{min(lost)} is on no branch and in no worktree."
    return None
