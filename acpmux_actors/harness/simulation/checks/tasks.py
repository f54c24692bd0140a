"""A task has one worker, starts on top of what it comes after, and never stands still without a cause."""

from acpmux_actors.core.vocabulary import Json
from acpmux_actors.harness.simulation.facts import AgentTurn, Facts, SessionFacts
from acpmux_actors.harness.simulation.project import marks_in
from acpmux_actors.harness.simulation.work_facts import TaskFacts, TaskMove


def a_task_never_has_two_workers(facts: Facts, move: TaskMove) -> str | None:
    task, state = move
    if task.state == "done":
        return f"{task.name} was done, and is {state} again."
    worker = facts.sessions.get(task.name)
    if state == "running" and task.state == "waiting" and worker and worker.turn:
        return f"{task.name} starts, and it has a worker already."
    return None


def a_name_has_one_session(facts: Facts, name: str) -> str | None:
    return f"{name} is created, and it exists." if name in facts.sessions else None


def a_task_starts_only_when_it_may(facts: Facts, move: TaskMove) -> str | None:
    task, state = move
    if (task.state, state) != ("waiting", "running"):
        return None
    if earlier := next((each for each in task.after if each.state != "done"), None):
        return f"{task.name} starts, and {earlier.name}, which it comes after, is {earlier.state}."
    root = facts.sessions[task.name.partition("/")[0]]
    return f"{task.name} starts in a paused tree." if root.paused else None


def a_task_starts_on_top_of_what_it_comes_after(facts: Facts, agent_turn: AgentTurn) -> str | None:
    task = facts.work.tasks.get(agent_turn.session.name)
    if not task or not agent_turn.cwd or facts.work.may_discard:
        return None
    present = marks_in(facts.world.repository.worktree_at(agent_turn.cwd)[1].files)
    for earlier in task.after:
        if missing := earlier.done_with - present:
            return f"{task.name} is at work without {min(missing)} of {earlier.name}."
    return None


def a_worker_has_seen_its_brief(facts: Facts, agent_turn: AgentTurn) -> str | None:
    """Unless an agent wrote that, and the person has removed it from the mailbox."""
    session = agent_turn.session
    briefs = [item for item in session.mail.values() if item.is_brief]
    is_missing = not any(each.sightings or (each.recalled and each.sender) for each in briefs)
    if is_missing and facts.work.is_under_way(session.name):
        return f"{session.name} is at work, and has not seen its brief."
    return None


def a_task_is_done_only_when_its_work_has_landed(facts: Facts, move: TaskMove) -> str | None:
    task, state = move
    if state != "done":
        return None
    if not facts.work.authors[task.name].finishes:
        return f"{task.name} is done, and its worker has not called Finish."
    if own := [each.name for each in facts.work.tasks.values() if each.adder == task.name and each.is_open]:
        return f"{task.name} is done, and its own task {own[0]} is not."
    tips = facts.work.results[task.name.partition("/")[0]].tips
    if not tips or facts.work.may_discard:
        return None
    missing = task.done_with - marks_in(facts.world.repository[tips[-1]].files)
    return f"{task.name} is done, and the result lacks its {min(missing)}." if missing else None


def the_listing_agrees_with_the_log(facts: Facts, fact: tuple[SessionFacts, Json]) -> str | None:
    root, listing = fact
    listed = {each["name"]: each["state"].replace("ready", "waiting") for each in listing["tasks"]}
    for name, task in facts.work.tasks.items():
        if name.startswith(f"{root.name}/") and (task.is_accepted or name in listed):
            task.is_accepted = True
            if listed.get(name) != task.state:
                return f"{name} is listed as {listed.get(name)}, and by the log it is {task.state}."
    return None


def nothing_stays_stuck(facts: Facts, fact: tuple[SessionFacts, Json]) -> str | None:
    """All is quiet, so only a pause, or a task that needs somebody, explains unfinished work."""
    root, listing = fact
    if any(each.paused for each in facts.sessions.values() if each.root is root):
        return None
    if listing.get("queue") or listing.get("checking"):
        return f"The queue of {root.name} stands still, with {listing.get('queue')}."
    for each in listing["tasks"]:
        if each["state"] in ("ready", "running", "landing") or _waits_in_vain(
            facts, facts.work.tasks[each["name"]]
        ):
            return f"{each['name']} stays {each['state']} for ever."
    return None


def an_author_hears_why_its_work_came_back(facts: Facts, _: object) -> str | None:
    """But for one whose attempts are used up."""
    for name, author in facts.work.authors.items():
        session = facts.sessions.get(name)
        is_owed = author.is_sent_back and not author.is_told and facts.work.is_under_way(name)
        if is_owed and session and not session.paused:
            return f"The work of {name} was sent back, and it was not told."
    return None


def _waits_in_vain(facts: Facts, task: TaskFacts) -> bool:
    is_held = task.adder and facts.work.authors[task.adder].is_sent_back
    return task.state == "waiting" and not any(each.is_open for each in task.after) and not is_held


def every_request_is_answered(facts: Facts, methods: list[str]) -> str | None:
    """A prompt's answer waits for its turn, which a pause may hold."""
    waiting = [method for method in methods if method != "session/prompt"]
    return f"The person's {waiting[0]} gets no answer." if waiting else None


def every_task_ends(facts: Facts, _: object) -> str | None:
    """By now the agents do all that they should, and the person has retried whatever had failed."""
    for task in facts.work.tasks.values():
        if task.is_open and task.name.partition("/")[0] in facts.sessions:
            return f"{task.name} is still {task.state}."
    return None
