"""What a session and its descendants have done, as facts. `report_text` words them.

The text in them is as agents wrote it, so whoever shows it must make it harmless.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import Literal, NamedTuple

from acpmux_actors.client.record import camel
from acpmux_actors.client.results import Event, Summary, Tasks, TaskView, Usage
from acpmux_actors.core.names import is_within, root_of
from acpmux_actors.view import board, spending, words
from acpmux_actors.view.swarm import SwarmState
from acpmux_actors.view.transcript import provenance

ReportState = Literal["at_work", "needs_person", "failed", "done"]


class ChangeSize(NamedTuple):
    files: int | None
    added: int
    removed: int


class CheckOutcome(NamedTuple):
    passes: bool
    tests_passed: int | None
    tests_failed: int | None


class ResultFacts(NamedTuple):
    """What git says of a result."""

    size: ChangeSize | None = None
    is_merged: bool = False


class ResultBranch(NamedTuple):
    branch: str
    target: str | None
    tip: str | None
    size: ChangeSize | None
    check: str | None
    before: CheckOutcome | None
    after: CheckOutcome | None
    log: str | None
    is_merged: bool


class WorkItem(NamedTuple):
    """A task, or a session that is not one."""

    name: str
    state: str
    summary: str
    commits: list[str]  # with which it landed
    size: ChangeSize | None  # of what landed, or else of what it has committed
    uncommitted: int  # files
    unjudged: bool
    attempts: int  # how often its work has landed or been sent back
    agent: str | None  # this and `usage` are None if it has no session
    worked_ms: int
    usage: Usage | None


class Setback(NamedTuple):
    name: str
    state: str
    reason: str
    sent_back: str | None  # why its work last was, unless `reason` says so
    remedy: str
    inspect: str | None  # the command that shows what went wrong in its session


class LostTest(NamedTuple):
    test: str
    lost_by: str | None


class OpenNeed(NamedTuple):
    heading: str
    cause: str
    remedy: str


class TreeReport(NamedTuple):
    name: str
    state: ReportState
    goal: str
    reply: str  # its last
    result: ResultBranch | None
    usage: Usage
    elapsed_ms: int
    work: list[WorkItem]
    setbacks: list[Setback]
    needs: list[OpenNeed]  # besides the setbacks
    lost_tests: list[LostTest]
    flaky_tests: list[str]
    next: list[str]  # commands


def goal_of(first_mail: list[Event]) -> str:
    """From a session's first `user_message` events."""
    orders = (each for each in first_mail if provenance(each).get("kind") in (None, "subsession_message"))
    return next((each.msg.get("text", "") for each in orders), "")


def make_report(
    top: str, swarm: SwarmState, news: list[Event], goal: str, reply: str, git: ResultFacts, now: int
) -> TreeReport:
    """`swarm` has the tree with its tasks, requests and offers.

    `news` are the root's events of the kinds in `board.NEWS`.
    """
    members, tasks = {each.name: each for each in swarm.listed(top)}, swarm.boards.get(root_of(top))
    own = {name: task for name, task in swarm.tasks.items() if is_within(name, top)}
    news = [event for event in news if is_within(event.msg.name, top)]
    history = defaultdict[str, list[Event]](list)
    for event in news:
        history[event.msg.name].append(event)
    work = [
        _item(name, members.get(name), own.get(name), history[name], swarm, now) for name in members | own
    ]
    setbacks = [*_setbacks(members, own, board.last_sent_back(news), swarm)]
    needs = [
        OpenNeed(each.heading, each.cause, each.remedy) for each in swarm.needs(top) if not each.is_setback
    ]
    result = _result(tasks, git) if tasks and not members[top].parent else None
    lost: dict[str, str | None] = dict.fromkeys(tasks.lost_tests if tasks and result else ())
    lost |= {test: each.msg.name for each in news for test in each.msg.get("lostTests", ())}

    state: ReportState = "needs_person" if needs or setbacks else "done"
    if any(each.state != "blocked" for each in setbacks) or (
        result and result.after and not result.after.passes
    ):
        state = "failed"
    end = max(
        [*(each.last_output_at or each.created_at for each in members.values()), *(each.at for each in news)]
    )
    if any(each.status not in ("idle", "needs_person") for each in members.values()) or swarm.is_checking(
        top
    ):
        state, end = "at_work", now
    elif any(each.turn for each in members.values()):  # which waits for the person
        end = now
    has_result = bool(result and any(each.commits for each in work))
    has_diff = has_result or bool(work[0].size or work[0].uncommitted)
    commands = ["diff"] * has_diff + ["merge"] * (has_result and state == "done")
    if git.is_merged:
        commands = ["clean"] * (state == "done")
    return TreeReport(
        name=top,
        state=state,
        goal=goal,
        reply=reply,
        result=result,
        usage=spending.total([*members.values()]),
        elapsed_ms=end - members[top].created_at,
        work=work,
        setbacks=setbacks,
        needs=needs,
        lost_tests=[LostTest(*each) for each in sorted(lost.items())],
        flaky_tests=tasks.flaky if tasks else [],
        next=[f"acpmux {command} {top}" for command in commands],
    )


def _result(tasks: Tasks, git: ResultFacts) -> ResultBranch | None:
    before, after = (
        None if passes is None else CheckOutcome(passes, passed, failed)
        for passes, passed, failed in (
            (tasks.passed_at_start, tasks.tests_passed_at_start, tasks.tests_failed_at_start),
            (tasks.passes, tasks.tests_passed, tasks.tests_failed),
        )
    )
    if not tasks.branch:
        return None
    return ResultBranch(
        tasks.branch, tasks.target, tasks.tip, git.size, tasks.check, before, after, tasks.log, git.is_merged
    )


def _item(
    name: str,
    session: Summary | None,
    task: TaskView | None,
    history: list[Event],
    swarm: SwarmState,
    now: int,
) -> WorkItem:
    landed = [each.msg for each in history if each.kind == "landed"]
    sizes = [ChangeSize(**each.size) for each in landed if each.get("size")]
    git = None if landed or not session else session.changes
    size = ChangeSize(None, git.added, git.removed) if git and git.commits else None
    if sizes:
        size = ChangeSize(*map(sum, zip(*sizes, strict=True)))
    said = (task and task.summary) or (landed and landed[-1].summary) or (session and session.first_line)
    return WorkItem(
        name,
        swarm.shown_status(session).label if session else task.state if task else "",
        said or "",
        [each.commit for each in landed],
        size,
        git.uncommitted_count if git else 0,
        any(each.get("unjudged") for each in landed),
        len(history),
        words.harness(session) if session else None,
        session.worked_ms + (now - session.turn.started_at if session.turn else 0) if session else 0,
        session.usage if session else None,
    )


def _setbacks(
    members: dict[str, Summary], tasks: dict[str, TaskView], sent_back: dict[str, Event], swarm: SwarmState
) -> Iterator[Setback]:
    """The tasks that failed or are blocked, then other sessions that failed or whose work did not land."""
    why = {name: event.msg.reason for name, event in sent_back.items()}
    for name, task in tasks.items():
        if task.state in ("failed", "blocked"):
            reason, inspect = task.reason or "", words.how_to_inspect(name) if name in members else None
            earlier = None if why.get(name, "") in reason else why[name]
            yield Setback(name, task.state, reason, earlier, board.remedy(task, name in members), inspect)
    for name, each in members.items():
        if (
            each.status == "idle"
            and not swarm.resting_task(each)
            and (cause := each.failure or why.get(name))
        ):
            state, remedy = (
                "failed" if each.failure else "sent back",
                f"Go on with `acpmux send {name} TEXT`.",
            )
            yield Setback(name, state, cause, None, remedy, words.how_to_inspect(name))


def as_json(value: object) -> object:
    """A report, spelled as the wire is."""
    if hasattr(value, "_asdict"):
        return {camel(key): as_json(each) for key, each in value._asdict().items()}
    return [*map(as_json, value)] if isinstance(value, list) else value
