"""A tree's landing queue, and which changes to check next given the runs so far.

A change lands only in a run that passed, and never ahead of an earlier change that has not been blamed. So of
two that fail only together, the earlier lands. A change is blamed only for a failing run of the tip and it.
"""

from acpmux_actors.core.limits import MOST_TESTS
from acpmux_actors.core.mail import Asker
from acpmux_actors.core.vocabulary import Json, Stored
from acpmux_actors.core.work import DiffSize


class Change(Stored, kw_only=True):
    id: int
    author: str | None  # a session's id; None for the person's own branch
    name: str
    commit: str
    summary: str
    is_last_attempt: bool = False
    is_withdrawn: bool = False  # too late: the branch was moving to it
    is_deferred: bool = False  # it conflicts with an earlier change, which may yet be sent back


class Trial(Stored, kw_only=True):
    """The tip merged with some changes, and what the check said of that."""

    ids: list[int] = []
    skipped: list[int] = []  # the earlier changes that it leaves out
    is_whole: bool = False  # it has all that was queued
    leaves_out_named: bool = False
    commit: str = ""
    content: str = ""
    merges: list[str] = []  # a commit for each of `ids`
    files: list[list[str]] = []  # likewise
    sizes: list[DiffSize] = []  # likewise

    is_good: bool = False  # no worse than the tip
    passes: bool = False
    unjudged: bool = False
    is_inferred: bool = False  # it was run before some of its changes landed
    named: list[int] = []  # the changes that touch a file which the output names
    broken: list[str] = []  # the first few tests
    tests: tuple[int, int] | None = None  # how many passed and failed
    output: str = ""
    log: str = ""


class MergeRequest(Stored, kw_only=True):
    asker: Asker
    squash: bool = False
    force: bool = False
    accepts_lost_tests: bool = False
    reviewed: str = ""  # a commit: nothing that has landed since may be merged
    has_looked: bool = False  # whether somebody has moved the result branch
    is_queued: bool = False  # the person's branch had moved, and is in the queue
    answer: Json | None = None  # it waits while the result branch takes in the squash
    is_under_way: bool = False  # the job is changing the person's branch, and cannot be called back


class LandingState(Stored, kw_only=True):
    root_id: str
    checkout: str
    main_checkout: str = ""  # if `checkout` is a linked worktree, which the person may remove
    is_wanted: bool = False
    branch: str = ""
    is_made: bool = False
    target: str = ""  # the branch that it started from
    start: str = ""
    tip: str = ""
    verdict: Trial | None = None  # of the tip
    passed_at_start: bool | None = None
    tests_at_start: tuple[int, int] | None = None  # how many passed and failed
    has_run: bool = False  # the check has been seen to work

    queue: list[Change] = []
    last_id: int = 0
    runs: list[Trial] = []  # on this tip
    current: Trial | None = None  # being built, checked or landed
    job: str | None = None
    is_landing: bool = False  # that job moves the branch to `current`, and cannot be called back
    is_lent: bool = False  # `clean` may be removing the branch
    check_runs: int = 0
    checking_since: int | None = None

    blamed: list[str] = []  # the authors, since the last good run
    is_tip_fresh: bool = False  # it has been checked again since the last failure
    sick_runs: int = 0  # in a row, in which the tip was worse than it had been
    sick_tests: list[str] = []
    reruns: int = 0  # in a row, because only flaky tests failed
    checked_out_in: str = ""
    failures: dict[str, list[str]] = {}  # recent contents that failed, and their tests
    flaky: list[str] = []
    lost_tests: list[str] = []  # were failing, and are gone or skipped
    merge: MergeRequest | None = None

    @property
    def is_checking(self) -> bool:
        return self.checking_since is not None

    def end_job(self) -> None:
        self.job, self.current, self.checking_since, self.is_landing = None, None, None, False
        if self.merge:
            self.merge.is_under_way = False

    @property
    def repository(self) -> str:
        return self.main_checkout or self.checkout

    def enqueue(
        self, author: str | None, name: str, commit: str, summary: str, is_last: bool = False
    ) -> None:
        self.last_id += 1
        change = Change(id=self.last_id, author=author, name=name, commit=commit, summary=summary[:2_000])
        change.is_last_attempt = is_last
        self.queue.append(change)

    def dequeue(self, ids: list[int]) -> None:
        gone = set(ids)
        self.queue = [change for change in self.queue if change.id not in gone]
        self.runs = [run for run in self.runs if gone.isdisjoint(run.ids)]
        for change in self.queue:
            change.is_deferred = False

    def changes_of(self, run: Trial) -> list[Change]:
        ids = set(run.ids)
        return [change for change in self.queue if change.id in ids]

    def names_landing(self) -> set[str]:
        """Those whose change it is too late to take back."""
        changes = self.changes_of(self.current) if self.current and self.is_landing else []
        return {change.name for change in changes if change.author}

    def add_flaky(self, tests: list[str]) -> None:
        self.flaky = [*dict.fromkeys(self.flaky + tests)][-MOST_TESTS:]


def to_land(queue: list[int], runs: list[Trial]) -> Trial | None:
    waiting = set(queue)
    good = (run for run in runs if run.is_good and waiting.isdisjoint(run.skipped))
    return max(good, key=lambda run: len(run.ids), default=None)


def to_blame(runs: list[Trial]) -> Trial | None:
    return next((run for run in runs if not run.is_good and len(run.ids) == 1 and not run.is_inferred), None)


def next_candidate(queue: list[int], runs: list[Trial]) -> Trial:
    """For when there is nothing to land or to blame. `runs` have no change that has left the queue."""
    known, waiting = {tuple(run.ids): run for run in runs}, set(queue)
    for good in (run for run in runs if run.is_good and run.leaves_out_named):
        for suspect in (each for each in good.skipped if each in waiting):
            if (suspect,) not in known:
                return _candidate(queue, [suspect])
            break  # it passes alone, so it is the order that matters
    # Not by `skipped`, which lacks a change that was deferred then and is back in the queue now.
    failed = [run for run in runs if not run.is_good and run.ids == queue[: len(run.ids)]]
    if not failed:
        return Trial(ids=queue, is_whole=True)
    smallest = last = min(failed, key=lambda run: len(run.ids))
    while last.named and not last.is_good and (rest := [each for each in last.ids if each not in last.named]):
        if tuple(rest) not in known:
            return _candidate(queue, rest, leaves_out_named=True)
        last = known[tuple(rest)]
    return _candidate(queue, smallest.ids[: (len(smallest.ids) + 1) // 2])


def _candidate(queue: list[int], ids: list[int], leaves_out_named: bool = False) -> Trial:
    chosen = set(ids)
    skipped = [each for each in queue if each < ids[-1] and each not in chosen]
    return Trial(ids=ids, skipped=skipped, leaves_out_named=leaves_out_named)


def after_landing(landed: Trial, runs: list[Trial]) -> list[Trial]:
    """A failing run that had all those changes is now a run of its others on the new tip."""
    gone = set(landed.ids)
    kept = [run for run in runs if not run.is_good and gone < set(run.ids)] if gone else []
    for run in kept:
        run.ids, run.named, run.is_inferred = [each for each in run.ids if each not in gone], [], True
    return kept
