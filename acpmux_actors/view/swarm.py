"""The sessions that a client knows of, how each stands, and what needs the person."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Literal, NamedTuple

from acpmux_actors.client import results
from acpmux_actors.client.results import Event, Notification, PendingPermission, Summary, Tasks, TaskView
from acpmux_actors.client.subscriptions import CHANGED, EVENT, REMOVED
from acpmux_actors.core.names import is_within, parent_of, root_of
from acpmux_actors.view import asks, board, spending, words
from acpmux_actors.view.outcome import ask_to_finish
from acpmux_actors.view.text import Span, duration, now_ms, one_line, some

BOARD_PAUSE_MS = 200  # between two readings of a tree's tasks
TASKS_PER_MS = 5  # and longer for a long list
TASK_NEEDS = 5  # of one tree


class Need(NamedTuple):
    """Something that does not go on without the person."""

    kind: Literal[
        "permission", "question", "offer", "pause", "failure", "unreachable", "stall", "task", "work"
    ]
    session_id: str
    heading: str  # acpmux's own words
    cause: str  # which may be an agent's
    remedy: str
    request: PendingPermission | None = None
    offer: results.offers.OpenOffer | None = None
    question: results.questions.OpenQuestion | None = None

    @classmethod
    def of_request(cls, request: PendingPermission) -> "Need":
        heading, title = f"{request.name} asks permission", asks.subject(request)
        remedy = f"Answer with `acpmux session allow {request.name} {request.permission_id}`, or deny."
        return cls("permission", request.session_id, heading, title, remedy, request=request)

    @classmethod
    def of_question(cls, question: results.questions.OpenQuestion) -> "Need":
        name, text = question.name, question.text
        remedy = f"Answer with `acpmux answer {name} {question.question_id} TEXT`."
        return cls("question", question.session_id, f"{name} asks", text, remedy, question=question)

    @classmethod
    def of_offer(cls, offer: results.offers.OpenOffer) -> "Need":
        remedy = f"Answer with `acpmux offers accept {offer.offer_id}`, or dismiss."
        return cls("offer", offer.session_id, f"{offer.name} offers", offer.title, remedy, offer=offer)

    @property
    def is_setback(self) -> bool:
        return self.kind in ("failure", "task")

    @property
    def line(self) -> str:
        return f"{self.heading}: {one_line(self.cause)}"

    @property
    def title(self) -> str:
        """What stands above its details."""
        return f"{self.heading}:" if self.question else self.line

    def details(self, numbered: bool = True) -> list[Span]:
        """Of a permission request or a question."""
        if self.request:
            return asks.of_request(self.request, numbered)
        return asks.of_question(self.question) if self.question else []


class Unstarted(NamedTuple):
    """In a listing, a task that has no session yet."""

    name: str
    task: TaskView


class Unshown(NamedTuple):
    """In a listing, the rest of one parent's."""

    name: str  # as of a child, though no session can have it
    number: int


Entry = Summary | Unstarted | Unshown


class SlotUse(NamedTuple):
    active: int
    capacity: int
    waiting: int


class SwarmState:
    """Made from `sessions` or `watch`, and kept fresh by `take`.

    Its owner fetches requests and offers, and reads the tasks of each of `due_boards` for `take_board`.
    """

    def __init__(self, summaries: Iterable[Summary] = ()) -> None:
        self.summaries = {summary.session_id: summary for summary in summaries}
        self.requests: list[PendingPermission] = []
        self.questions: list[results.questions.OpenQuestion] = []
        self.offers: list[results.offers.OpenOffer] = []
        self.has_stale_requests = True  # no notification brings them
        self.boards: dict[str, Tasks] = {}  # by the root's name
        self.tasks: dict[str, TaskView] = {}
        self.stale_boards = {key: 0 for key, each in self.summaries.items() if _has_work(each)}  # when due
        self._next_reading: dict[str, int] = {}

    def take(self, notification: Notification) -> Event | None:
        """Returns the event, if it is one."""
        if notification[0] == EVENT:
            return notification[1]
        if notification[0] == CHANGED:
            summary = notification[1]
            before = self.summaries.get(summary.session_id)
            self.summaries[summary.session_id] = summary
            self.has_stale_requests |= "needs_person" in (summary.status, before and before.status)
            self.has_stale_requests |= bool(summary.questions or (before and before.questions))
            self._forget("trees", "_delegating", *["_order", "unstarted"] * (not before))
            if _has_work(summary):  # after a restart, this is the only sign
                self._outdate(summary.session_id)
            elif before and summary.paused != before.paused and summary.name in self.tasks:
                self._outdate(self.boards[root_of(summary.name)].session_id)
        elif notification[0] == REMOVED:
            self.stale_boards.pop(notification[1].session_id, None)
            if gone := self.summaries.pop(notification[1].session_id, None):
                self._drop_board(gone.name)
            self._forget("trees", "_delegating", "_order", "unstarted")
        elif notification[0] == "_acpmux/tasks_changed" and notification[1].session_id in self.summaries:
            self._outdate(notification[1].session_id)
        elif notification[0] == "_acpmux/offers_changed":
            self.offers = notification[1].offers
        return None

    def take_requests(self, asked: results.permissions.Pending) -> None:
        self.requests = [each for each in asked.pending if each.session_id in self.summaries]
        self.questions = [each for each in asked.questions if each.session_id in self.summaries]
        self.has_stale_requests = False

    def due_boards(self, now: int) -> list[str]:
        """The ids of the roots whose tasks are to be read now. They count as fresh from here on."""
        due = [key for key, at in self.stale_boards.items() if at <= now]
        self.stale_boards = {key: at for key, at in self.stale_boards.items() if at > now}
        return due

    def take_board(self, tasks: Tasks, now: int) -> None:
        if root := self.summaries.get(tasks.session_id):
            self._drop_board(root.name)
            self.boards[root.name] = tasks
            self.tasks |= {task.name: task for task in tasks.tasks}
            self._next_reading[root.session_id] = now + BOARD_PAUSE_MS + len(tasks.tasks) // TASKS_PER_MS

    def _outdate(self, root_id: str) -> None:
        self.stale_boards[root_id] = self._next_reading.get(root_id, 0)

    def _drop_board(self, name: str) -> None:
        for task in self.boards.pop(name).tasks if name in self.boards else ():
            del self.tasks[task.name]
        self._forget("unstarted", "_stuck_tasks")

    def _forget(self, *cached: str) -> None:
        for name in cached:
            vars(self).pop(name, None)

    @cached_property
    def _order(self) -> list[str]:
        paths: dict[str | None, list[tuple[int, str]]] = {}
        for summary in sorted(self.summaries.values(), key=lambda summary: summary.name):
            paths[summary.name] = [*paths.get(summary.parent, []), (summary.created_at, summary.name)]
        return sorted(self.summaries, key=lambda session_id: paths[self.summaries[session_id].name])

    def listed(self, top: str | None = None) -> list[Summary]:
        """Each session before its descendants, and siblings oldest first."""
        everyone = map(self.summaries.__getitem__, self._order)
        return [summary for summary in everyone if not top or is_within(summary.name, top)]

    @cached_property
    def trees(self) -> dict[str, list[Summary]]:
        """By the root's name, root first."""
        trees: dict[str, list[Summary]] = {}
        for summary in self.listed():
            trees.setdefault(root_of(summary.name), []).append(summary)
        return trees

    @cached_property
    def unstarted(self) -> dict[str, list[TaskView]]:
        """The open tasks that have no session, by the name of their future parent. The ready come first."""
        started, by_parent = {each.name for each in self.summaries.values()}, dict[str, list[TaskView]]()
        for task in (task for each in self.boards.values() for task in board.open_tasks(each)):
            if task.name not in started:
                by_parent.setdefault(parent_of(task.name) or "", []).append(task)
        return by_parent

    def with_unstarted(self, listed: list[Summary]) -> Iterator[Entry]:
        """After each session's descendants come the first few of its tasks that have not begun."""
        parents: list[str] = []
        for summary in [*listed, None]:
            while parents and not (summary and is_within(summary.name, parents[-1])):
                tasks = self.unstarted[parent := parents.pop()]
                yield from (Unstarted(task.name, task) for task in tasks[: board.SHOWN])
                if len(tasks) > board.SHOWN:
                    yield Unshown(f"{parent}/…", len(tasks) - board.SHOWN)
            if summary:
                yield summary
                parents += [summary.name] * (summary.name in self.unstarted)

    def tree_of(self, summary: Summary) -> list[Summary]:
        return self.trees[root_of(summary.name)]

    def slots(self, summary: Summary) -> SlotUse:
        """Of its whole tree."""
        root, *below = self.tree_of(summary)
        assert root.tree
        waiting = sum(each.status == "waits_for_slot" for each in below)
        return SlotUse(sum(each.holds_slot for each in below), root.tree.capacity, waiting)

    def tree_facts(self, summary: Summary) -> list[str]:
        """Its tree's slots, usage and any budget."""
        tree = self.tree_of(summary)[0].tree
        assert tree
        facts = words.slots(*self.slots(summary)), spending.tree_usage(tree), spending.budget(tree.budget, "")
        return list(filter(None, facts))

    def at_work(self) -> list[str]:
        return [summary.name for summary in self.listed() if summary.status != "idle"]

    @property
    def is_quiet(self) -> bool:
        return not (self.at_work() or any(map(self.is_checking, self.boards)))

    def is_checking(self, name: str) -> bool:
        tasks = self.boards.get(name)
        return bool(
            tasks and (tasks.checking or (tasks.queue and not self.summaries[tasks.session_id].paused))
        )

    @cached_property
    def _delegating(self) -> set[str]:
        above: set[str] = set()
        for name in map(parent_of, self.at_work()):
            while name and name not in above:
                above.add(name)
                name = parent_of(name)
        return above

    def resting_task(self, summary: Summary) -> TaskView | None:
        """The task of an idle worker, if that says more than its last turn does."""
        task = self.tasks.get(summary.name) if summary.status == "idle" else None
        return task if task and task.state != "running" else None

    def latest(self, summary: Summary) -> Span:
        task = self.resting_task(summary)
        return self.detail(task) if task else words.latest(summary, now_ms())

    def detail(self, task: TaskView) -> Span:
        return board.detail(task, self.boards.get(root_of(task.name)))

    def status(self, summary: Summary) -> words.StatusWords:
        if task := self.resting_task(summary):
            return words.TASK_STATUSES[task.state]
        key: str = "stalled" if summary.stalled else summary.status
        if key == "idle" and (summary.paused or summary.name in self._delegating):
            key = "paused" if summary.paused else "delegating"
        elif key == "idle" and self.is_checking(summary.name):
            key = "checking"
        elif key == "idle":
            key = "errored" if summary.failure else summary.last_outcome or key
        return words.STATUSES[key]

    def shown_status(self, entry: Summary | Unstarted) -> words.StatusWords:
        """An open question counts as asking, though its session may go on."""
        if isinstance(entry, Unstarted):
            return words.TASK_STATUSES[entry.task.state]
        return words.STATUSES["needs_person"] if entry.questions else self.status(entry)

    def status_line(self, summary: Summary, now: int) -> Span:
        """The plain word, with how long it has held."""
        text, _, _, style, _ = self.status(summary)
        if summary.status == "idle":
            return text, style
        if since := summary.turn.started_at if summary.turn else summary.waiting_since:
            text += f" {duration(now - since)}"
        elif summary.retry_at:
            text += f" in {duration(summary.retry_at - now)}"
        if (silence := words.silence_ms(summary, now)) >= 1000:
            text += f", silent {duration(silence)}"
        return text + (", paused" if summary.paused else ""), style

    @property
    def asked(self) -> list[Need]:
        return [*map(Need.of_request, self.requests), *map(Need.of_question, self.questions)]

    def needs(self, top: str | None = None) -> list[Need]:
        """Permission requests, questions and offers, then the sessions and the work that are stuck."""
        shown = {summary.session_id: summary for summary in self.listed(top)}
        asked = [*self.asked, *map(Need.of_offer, self.offers)]
        stuck = [need for need in _stuck(shown.values()) if not self.resting_task(shown[need.session_id])]
        work = [need for root in self.boards for need in self._work_needs(root, top or root)]
        return [need for need in asked if need.session_id in shown] + stuck + work

    @cached_property
    def _stuck_tasks(self) -> dict[str, list[TaskView]]:
        return {
            root: [task for task in each.tasks if task.state in ("blocked", "failed")]
            for root, each in self.boards.items()
        }

    def _work_needs(self, root: str, top: str) -> Iterator[Need]:
        """An agent's task is the person's matter only while that agent is idle."""
        tasks, members = self.boards[root], {each.name: each for each in self.trees[root]}
        key, busy = tasks.session_id, {name for name, each in members.items() if each.status != "idle"}
        stuck = [
            task
            for task in self._stuck_tasks[root]
            if is_within(task.name, top) and (task.by_person or parent_of(task.name) not in busy)
        ]
        for task in stuck[:TASK_NEEDS]:
            worker = members[task.name].session_id if task.name in members else key
            remedy = board.remedy(task, task.name in members)
            yield Need("task", worker, board.heading(task), board.cause(task.reason), remedy)
        if rest := len(stuck[TASK_NEEDS:]):
            yield Need("task", key, root, f"{rest:,} more are stuck", f"See `acpmux task ls {root}`.")
        is_over = any(each.turn_count for each in members.values()) and not (
            busy or stuck or members[root].paused or self.is_checking(root)
        )
        unlanded = words.changes(members[root]) if tasks.branch and tasks.tip == tasks.start else ""
        if top == root and tasks.waiting:
            yield Need("work", key, root, tasks.waiting, f"See `acpmux session tail {root}`.")
        elif top == root and is_over and tasks.passes is False:
            yield Need("work", key, f"{root} fails its check", f"see {tasks.log}", board.repair(root))
        elif top == root and is_over and tasks.lost_tests:
            lost = f"{root} has lost tests that were failing"
            yield Need("work", key, lost, some(tasks.lost_tests), f"Decide with `acpmux merge {root}`.")
        elif top == root and is_over and unlanded:
            remedy = f"Go on with `{ask_to_finish(root)}`."
            yield Need("work", key, f"{root} has changes, and nothing has landed", unlanded, remedy)


def _has_work(summary: Summary) -> bool:
    return bool(summary.tree and summary.tree.has_work)


def _stuck(summaries: Iterable[Summary]) -> Iterator[Need]:
    """One act pauses a whole tree, and is told once."""
    pauses: dict[str | None, str | None] = {}
    for each in summaries:
        name, pauses[each.name] = each.name, each.paused
        if each.paused and each.paused != pauses.get(each.parent):
            yield Need("pause", each.session_id, f"{name} is paused", each.paused, words.how_to_resume(each))
        elif each.status == "unreachable":
            yield Need(
                "unreachable",
                each.session_id,
                f"{name} is unreachable",
                f"on {each.host}",
                "See `acpmux doctor`.",
            )
        elif each.stalled:
            remedy = f"See `acpmux session tail {name}`. `acpmux session cancel {name}` ends the turn."
            yield Need("stall", each.session_id, f"{name} has stalled", "its agent is silent", remedy)
        elif each.status == "idle" and each.failure:
            yield Need(
                "failure",
                each.session_id,
                f"{name} failed",
                each.failure,
                f"See `{words.how_to_inspect(name)}`.",
            )
