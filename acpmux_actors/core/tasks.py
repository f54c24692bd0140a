"""A tree's tasks: which lists are valid, which task is next, and what follows when one closes."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from graphlib import CycleError, TopologicalSorter

from acpmux_actors.core import names
from acpmux_actors.core.errors import Refusal
from acpmux_actors.core.vocabulary import Stored, TaskState

MOST_OPEN = 10_000
AGENTS_RETRIES = 2
PERSON = ""  # as an adder
CLOSED: tuple[TaskState, ...] = ("done", "cancelled")
STUCK: tuple[TaskState, ...] = ("blocked", "failed")
GOING: tuple[TaskState, ...] = ("ready", "running", "landing")


class Task(Stored, kw_only=True):
    number: int
    name: str  # in full, which is also its worker's
    adder: str  # a session's name, or PERSON
    after: list[str] = []
    harness: str | None = None
    model: str | None = None
    effort: str | None = None
    host: str | None = None

    state: TaskState = "waiting"
    is_held: bool = False  # until its adder's own work has landed
    added_in: str | None = None  # the adder's turn
    worker: str | None = None  # a session's id
    attempts: int = 0
    retries: int = 0  # by agents
    reason: str | None = None
    summary: str = ""
    commit: str | None = None  # its latest merge on the result branch
    changed_nothing: bool = False
    unjudged: bool = False
    lost_tests: list[str] = []


def check_list(wanted: Sequence[tuple[str, Sequence[str]]], earlier: Collection[str] = ()) -> None:
    """Refuses a list of short names, each with those it comes after. `earlier` ones are in lower case."""
    graph: dict[str, list[str]] = {}
    is_in_order = True  # so that it can have no cycle
    for name, after in wanted:
        try:
            names.full_name(None, name)
        except Refusal as refusal:
            raise Refusal("task.invalid", refusal.message) from None
        if name.lower() in graph:
            raise Refusal("name.taken", f"The list has two tasks named {name}. Rename one.")
        before = [each.lower() for each in after]
        is_in_order = is_in_order and all(each in graph or each in earlier for each in before)
        graph[name.lower()] = before
    if is_in_order:
        return
    for name, after in wanted:
        for each in after:
            if each.lower() not in graph and each.lower() not in earlier:
                advice = "`after` takes the names of this list's tasks, or of your earlier ones."
                raise Refusal("task.invalid", f"{name} comes after {each[:80]!r}, which is unknown. {advice}")
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        cycle = names.listed(error.args[1][:-1])
        raise Refusal("task.invalid", f"These tasks come after each other: {cycle}. Drop one link.") from None


class Board:
    """Each question costs the same with ten thousand tasks as with ten."""

    def __init__(self, stored: Iterable[Task] = ()) -> None:
        self.tasks: dict[str, Task] = {}  # by name in lower case, oldest first
        self.by_adder: defaultdict[str, list[Task]] = defaultdict(list)
        self.counts: defaultdict[str, Counter[TaskState]] = defaultdict(Counter)  # by adder
        self.changed: dict[int, Task] = {}
        self.open = 0
        self.aside: defaultdict[str, set[str]] = defaultdict(set)  # by adder: ready, but unable to start
        self._followers: defaultdict[str, list[Task]] = defaultdict(list)
        self._unmet: dict[str, int] = {}
        self._chains: dict[str, int] | None = None
        self._ready: dict[str, list[tuple[int, int, str]]] = {}  # a heap for each adder
        self.add(list(stored))
        self.changed.clear()

    def get(self, name: str) -> Task | None:
        return self.tasks.get(name.lower())

    def add(self, tasks: list[Task]) -> None:
        self._chains = None
        for task in tasks:
            self.tasks[task.name.lower()] = self.changed[task.number] = task
            self.by_adder[task.adder].append(task)
            self.counts[task.adder][task.state] += 1
            self.open += task.state not in CLOSED
        for task in tasks:
            for earlier in task.after:
                self._followers[earlier].append(task)
            self._unmet[task.name] = sum(self.tasks[each.lower()].state != "done" for each in task.after)
            self.review(task)

    def move(self, task: Task, state: TaskState) -> None:
        """`done` is for good, which is what lets the tasks after it rely on it."""
        assert task.state != "done"
        self.counts[task.adder][state] += 1
        self.counts[task.adder][task.state] -= 1
        self.open += (state not in CLOSED) - (task.state not in CLOSED)
        task.state, self.changed[task.number] = state, task
        self.aside[task.adder].discard(task.name)
        if state == "ready" and self._chains is not None:
            heapq.heappush(self._ready.setdefault(task.adder, []), self._place(task))
        for follower in self._followers[task.name] if state == "done" else ():
            self._unmet[follower.name] -= 1
            self.review(follower)

    def review(self, task: Task) -> None:
        """Moves a task that has not started to whichever of `waiting` and `ready` is true."""
        state: TaskState = "waiting" if self._unmet[task.name] or task.is_held else "ready"
        if task.state in ("waiting", "ready") and task.state != state:
            self.move(task, state)

    def hold(self, task: Task, is_held: bool) -> None:
        task.is_held, self.changed[task.number] = is_held, task
        self.review(task)

    def next_to_start(self, adders: Iterable[str]) -> Task | None:
        """Of these adders' tasks, the ready one with the longest chain behind it; then the oldest."""
        if self._chains is None:
            self._rank()
        heads = []
        for heap in (self._ready.get(adder, []) for adder in adders):
            while heap and not self._can_start(self.tasks[heap[0][2]]):
                heapq.heappop(heap)
            heads += heap[:1]
        return self.tasks[min(heads)[2]] if heads else None

    def _can_start(self, task: Task) -> bool:
        return task.state == "ready" and task.name not in self.aside[task.adder]

    def has_one_to_start(self, adder: str) -> bool:
        return self.counts[adder]["ready"] > len(self.aside[adder])

    def take_back_those_aside(self) -> None:
        if any(self.aside.values()):
            self.aside.clear()
            self._chains = None

    def _rank(self) -> None:
        graph = {
            each.name: self._followers[each.name] for each in self.tasks.values() if each.state not in CLOSED
        }
        order = TopologicalSorter({name: [each.name for each in after] for name, after in graph.items()})
        self._chains, self._ready = {}, {}
        for name in order.static_order():
            self._chains[name] = 1 + max((self._chains[each.name] for each in graph.get(name, ())), default=0)
        for task in self.tasks.values():
            if task.state == "ready":
                heapq.heappush(self._ready.setdefault(task.adder, []), self._place(task))

    def _place(self, task: Task) -> tuple[int, int, str]:
        return -(self._chains or {}).get(task.name, 1), task.number, task.name.lower()

    def has(self, adder: str, states: Iterable[TaskState]) -> bool:
        return adder in self.counts and any(self.counts[adder][state] for state in states)

    def has_open(self, adder: str) -> bool:
        return self.has(adder, ("waiting", *GOING, *STUCK))

    def falling_with(self, first: Task) -> Iterator[Task]:
        """A task, its own tasks and what comes after it, as far as they are open."""
        pending, seen = [first], {first.name}
        while pending:
            yield (task := pending.pop())
            for other in (*self._followers[task.name], *self.by_adder.get(task.name, ())):
                if other.name not in seen and other.state not in CLOSED:
                    seen.add(other.name)
                    pending.append(other)
