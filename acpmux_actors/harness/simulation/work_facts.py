"""What is known of tasks and landing from the repository, the agents, the person and the log."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from acpmux_actors.harness.virtual.repository import Commit


@dataclass(eq=False)
class TaskFacts:
    """A task that somebody has asked for."""

    name: str
    adder: str | None  # None for the person
    after: list["TaskFacts"]
    is_accepted: bool = False
    state: str = "waiting"  # the log does not tell `waiting` from `ready`
    done_with: set[str] = field(default_factory=set)  # the marks that it had handed in when it was done

    @property
    def is_open(self) -> bool:
        return self.is_accepted and self.state not in ("done", "cancelled")


class TaskMove(NamedTuple):
    task: TaskFacts
    state: str  # the new one


@dataclass(eq=False)
class Author:
    """A session, as one who edits files and calls Finish."""

    marks: set[str] = field(default_factory=set)  # all that it has written
    finishes: dict[str, set[str]] = field(default_factory=dict)  # its marks at each call, by the summary
    handed_in: set[str] | None = None  # at the latest Finish that surely counts, or else the first that may
    is_sent_back: bool = False  # since its last Finish
    is_told: bool = False  # it has had a landing notice since then


@dataclass(eq=False)
class ResultFacts:
    """A tree's result branch, or those that it has had."""

    has_check: bool = False
    branch: str = ""
    tips: list[str] = field(default_factory=list)
    merged: set[str] = field(default_factory=set)  # the changes that acpmux has merged into it
    announced: set[str] = field(default_factory=set)  # the merges that the log has
    checking: dict[int, str] = field(default_factory=dict)  # the commit of each run, by its number
    verdicts: dict[str, bool] = field(default_factory=dict)  # whether the log has a pass, by commit
    reports: dict[str, bool] = field(default_factory=dict)  # whether each logged run had a usable report
    unpaused: set[str] = field(default_factory=set)  # the commits that were checked before the present pause
    changing_check: int = 0  # unanswered requests for another


class TipMove(NamedTuple):
    """Of a result branch that exists, by acpmux."""

    root: str
    old: Commit
    new: Commit
    merges: list[Commit]  # between the two, by first parents


@dataclass(eq=False)
class MergeAsked:
    name: str
    force: bool


@dataclass
class WorkFacts:
    tasks: dict[str, TaskFacts] = field(default_factory=dict)
    authors: defaultdict[str, Author] = field(default_factory=lambda: defaultdict(Author))  # by name
    landing_roots: set[str] = field(default_factory=set)
    # By root.
    results: defaultdict[str, ResultFacts] = field(default_factory=lambda: defaultdict(ResultFacts))
    marks: set[str] = field(default_factory=set)  # everyone's
    persons_marks: set[str] = field(default_factory=set)  # those that they wrote in their checkout
    may_discard: bool = False  # the person has asked for `clean --force`
    merges_asked: list[MergeAsked] = field(default_factory=list)  # and not answered

    def is_under_way(self, name: str) -> bool:
        """Whether the session is the worker of a task that has not ended."""
        return name in self.tasks and self.tasks[name].state not in ("done", "failed", "cancelled")


def author_of(merge: Commit) -> str:
    return merge.message.partition(":")[0]
