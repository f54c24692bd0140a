"""One per tree that lands: checks the queued changes together, and moves the result branch.

It has one job at the host at a time. After each message, `_advance` starts the one that the record calls for.
"""

from typing import Any, ClassVar

from acpmux_actors.actors import jobs
from acpmux_actors.actors import messages as m
from acpmux_actors.actors.runtime import Actor, Runtime
from acpmux_actors.core import checks, landing, names
from acpmux_actors.core.checks import Tests
from acpmux_actors.core.errors import Refusal
from acpmux_actors.core.landing import Change, LandingState, Run
from acpmux_actors.core.state import Pause, SessionState, Standing
from acpmux_actors.features.work import merging, wording
from acpmux_actors.features.work import records as r
from acpmux_actors.features.work.board import tasks_changed
from acpmux_actors.protocol import events
from acpmux_actors.protocol import jobs as j
from acpmux_actors.store.store import LANDINGS

LOOK_MS = 3_000  # at a result branch that somebody has checked out
SICK_DELAYS_MS = (10_000, 30_000, 60_000, 300_000, 1_200_000)
MOST_RERUNS = 2
MOST_TESTS = 200  # in any list that is kept
REMEMBERED_FAILURES = 20
FEW_TESTS = 3  # so many that fail once on the tip are flaky, and no outage


def scratch_name(root: SessionState) -> str:
    return names.branch_for(f"{root.name}-check", root.id)


class Landing(Actor, kind="landing"):
    def __init__(self, runtime: Runtime, root: SessionState) -> None:
        super().__init__(runtime, r.LANDING + root.id)
        self._root, self._tree = root, runtime.store.tree(root.id)
        checkout = (root.work and root.work.source) or root.cwd
        self.state = runtime.store[LANDINGS].get(root.id) or LandingState(root_id=root.id, checkout=checkout)
        self._standing = self._tree.others.get(self.address)

    @classmethod
    def load(cls, runtime: Runtime, address: str) -> None:
        if root := runtime.store.session(address.removeprefix(r.LANDING)):
            cls.start(runtime, root)

    @property
    def is_dormant(self) -> bool:
        return not self.state.job

    def on_receive(self, message: m.Message) -> object:
        runtime, state = self.runtime, self.state
        if isinstance(message, m.AtRest) and not message.has_changed:
            if message.is_quiet:
                self._wake_root()
            return None
        if not (root := runtime.store.session(state.root_id)):
            return None
        self._root, self._tree = root, runtime.store.tree(root.id)
        super().on_receive(message)
        self._advance()
        runtime.store[LANDINGS].put(root.id, self.state)
        runtime.batch.durable = True
        runtime.batch.outputs.append(tasks_changed(runtime, root.id, root.name))
        self._stand()
        return None

    def _stand(self) -> None:
        state = self.state
        at_work = bool(state.job) and (not self._root.paused or bool(state.merge))
        needs = waiting_reason(state) if state.checked_out_in and at_work else None
        standing = Standing(self.address, f"{self._root.name}/(landing)", at_work, False, None, False, needs)
        if standing != self._standing:
            self._standing = standing
            self.runtime.tell(m.TREE + state.root_id, m.HelperStands(self.address, standing))

    def _log(self, kind: str, msg: object) -> None:
        self.runtime.tell(self.state.root_id, m.Log(kind, msg))

    def _pause(self, reason: str) -> None:
        """Resuming tries the same step again."""
        self._root.paused = pause = Pause(reason, self.runtime.new_id("pause"), "landing")
        self.runtime.tell(self.state.root_id, m.PauseTree(pause))
        merging.refuse(self.runtime, self.state, Refusal("merge.failed", reason))

    # Messages

    def open(self, _: r.Open) -> None:
        self.state.is_wanted = True

    def submit(self, message: r.Submit) -> None:
        self.state.is_wanted = True
        self._enqueue(message.author, message.name, message.commit, message.summary, message.is_last_attempt)

    def _enqueue(
        self, author: str | None, name: str, commit: str, summary: str, is_last: bool = False
    ) -> None:
        self.state.last_id += 1
        change = Change(
            id=self.state.last_id, author=author, name=name, commit=commit, summary=summary[:2_000]
        )
        change.is_last_attempt = is_last
        self.state.queue.append(change)

    def withdraw(self, message: r.Withdraw) -> None:
        """A change whose branch move is under way stays, since that cannot be called back."""
        state = self.state
        for change in [change for change in state.queue if change.author == message.author]:
            is_current = bool(state.current and change.id in state.current.ids)
            if not (is_current and state.doing == "Move"):
                self._drop_job() if is_current else None
                self._dequeue([change.id])

    def check_changed(self, _: r.CheckChanged) -> None:
        state = self.state
        self._drop_job() if state.doing != "Move" or not state.current else None
        state.verdict, state.has_run, state.runs, state.sick_runs, state.is_wanted = None, False, [], 0, True
        state.blamed, state.failures, state.lost_tests = [], {}, []
        if state.current:  # it is landing by the earlier check, so the new one runs on it afterwards
            state.current.is_inferred = True
        if self._root.paused and self._root.paused.cause == "landing":
            self.runtime.tell(state.root_id, m.Resume())

    def merge(self, message: r.Merge) -> None:
        state = self.state
        if not state.is_made:
            raise Refusal("merge.nothing", f"Nothing has landed in {self._root.name}. See `acpmux task ls`.")
        if state.merge and state.doing == "MergeInto":
            raise Refusal("merge.failed", "Another merge of this tree is under way. Wait for it.")
        merging.refuse(self.runtime, state, Refusal("merge.failed", "A later merge took this one's place."))
        state.merge = message.request
        self._drop_job() if state.sick_runs or (state.checked_out_in and not state.current) else None

    def forget_merge(self, message: r.ForgetMerge) -> None:
        if (
            self.state.merge
            and self.state.merge.asker.ticket == message.ticket
            and self.state.doing != "MergeInto"
        ):
            self.state.merge = None

    def close(self, _: r.Close) -> None:
        self._drop_job()
        self.runtime.store[r.TESTS].clear(self.state.root_id)
        old = self.state
        self.state = LandingState(root_id=old.root_id, checkout=old.checkout, check_runs=old.check_runs)
        self.state.queue, self.state.last_id, self.state.is_wanted = old.queue, old.last_id, bool(old.queue)

    def at_rest(self, message: m.AtRest) -> None:
        paused = self._root.paused
        if (
            paused
            and paused.cause in ("cancel", "stop")
            and self.state.doing == "Check"
            and not self.state.merge
        ):
            self._drop_job()
        if message.is_quiet:
            self.runtime.tell(
                m.TREE + self.state.root_id, m.Consult()
            )  # once it is known whether a job starts

    def _wake_root(self) -> None:
        """The tree is about to go quiet."""
        root, verdict = self.runtime.store.session(self.state.root_id), self.state.verdict
        if (
            not root
            or root.paused
            or root.removal
            or root.failure
            or not root.last
            or root.last.outcome != "completed"
        ):
            return
        work, most = root.work, self.runtime.settings.land_attempts
        if not work or work.trouble:
            return
        parts = [wording.unlanded(work.unlanded)] if work.unlanded and not work.reminders else []
        if is_failing := bool(verdict and not verdict.passes and work.wakes < most):
            assert verdict
            parts.append(wording.failing_tip(verdict))
        if parts:
            self.runtime.tell(root.id, r.Remind("\n".join(parts), is_failing))

    # The next job

    def _advance(self) -> None:
        state = self.state
        while (
            not state.job
            and state.is_wanted
            and (state.merge or not (self._root.paused or self._root.removal))
        ):
            if not self._step():
                break

    def _step(self) -> bool:
        """Returns whether it did something."""
        state, root, merge = self.state, self._root, self.state.merge
        may_land = [each for each in state.queue if not root.paused or not each.author]
        queue = [change.id for change in may_land if not change.is_deferred]
        runs = [run for run in state.runs if set(run.ids) <= set(queue)]
        if not state.branch:
            commit = (
                root.work.base
                if root.work and root.work.has_worktree and not state.check_runs and not state.last_id
                else ""
            )
            self._start(j.Open(state.checkout, root.name, commit, bool(root.with_changes)))
        elif not state.is_made:
            self._start(j.Move(state.checkout, state.branch, "", state.tip))
        elif merge and not merge.has_looked:
            self._start(j.Move(state.checkout, state.branch, state.tip, state.tip))
        elif self._tree.check and not state.verdict:
            self._check(Run(commit=state.tip))
        elif merge and not merge.is_queued:
            if job := merging.job_for(self.runtime, state, root.name):
                self._start(job)
        elif state.checked_out_in:
            self._start(j.Move(state.checkout, state.branch, state.tip, state.tip), LOOK_MS)
        elif state.sick_runs:
            self._check(Run(commit=state.tip), SICK_DELAYS_MS[min(state.sick_runs, len(SICK_DELAYS_MS)) - 1])
        elif run := landing.to_land(queue, runs):
            state.current = run
            self._start(j.Move(state.checkout, state.branch, state.tip, run.commit))
        elif run := landing.to_blame(runs):
            self._blame(run)
        elif queue:
            state.current = landing.next_candidate(queue, runs)
            merges = [(each.commit, f"{each.name}: {each.summary}") for each in self._changes(state.current)]
            self._start(j.Build(state.checkout, state.branch, state.tip, merges))
        else:
            return False
        return True

    def _start(self, job: j.AnyJob, delay_ms: int = 0) -> None:
        state = self.state
        state.job = jobs.start(
            self.runtime, self.address, state.root_id, job, umask=self._root.umask, delay_ms=delay_ms
        )
        state.doing = type(job).__name__

    def _drop_job(self) -> None:
        if self.state.job:
            self.runtime.tell(m.JOBS, jobs.Drop(self.state.job))
        self.state.job, self.state.doing, self.state.current, self.state.checking_since = None, "", None, None

    def _check(self, run: Run, delay_ms: int = 0) -> None:
        state, tree, settings = self.state, self._tree, self.runtime.settings
        state.current, state.checking_since = run, self.runtime.now + delay_ms
        state.check_runs += 1
        files = (
            sorted({file for files in run.files for file in files})
            if run.is_whole or run.leaves_out_named
            else []
        )
        how = tree.check or "", tree.setup or settings.worktree_setup, settings.check_timeout_ms
        self._start(
            j.Check(state.checkout, scratch_name(self._root), run.commit, *how, state.check_runs, files),
            delay_ms,
        )
        self._log(
            "check_started",
            events.CheckStarted(state.check_runs, run.commit, [each.name for each in self._changes(run)]),
        )

    def _changes(self, run: Run) -> list[Change]:
        ids = set(run.ids)
        return [change for change in self.state.queue if change.id in ids]

    def _dequeue(self, ids: list[int]) -> None:
        state, gone = self.state, set(ids)
        state.queue = [change for change in state.queue if change.id not in gone]
        state.runs = [run for run in state.runs if gone.isdisjoint(run.ids)]
        for change in state.queue:
            change.is_deferred = False

    # What the jobs found

    def job_done(self, done: jobs.Done) -> None:
        state, job = self.state, done.job
        if done.id != state.job:
            return
        run = state.current
        state.job, state.doing, state.current, state.checking_since = None, "", None, None
        if isinstance(job, j.MergeInto):
            self._merged(done)
        elif done.result is None and isinstance(job, j.Check) and run and run.ids:
            self._checked(run, j.Checked(1, done.error, ""))  # its set-up may be what the change broke
        elif done.result is None:
            self._pause(f"landing cannot go on: {done.error}")
        elif isinstance(job, j.Open):
            state.branch, state.target = done.result.branch, done.result.target
            state.start = state.tip = done.result.commit
        elif isinstance(job, j.Move):
            self._moved(job, done.result, run)
        elif isinstance(job, j.Build) and run:
            self._built(run, done.result)
        elif run:
            self._checked(run, done.result)

    def _moved(self, job: j.Move, result: j.Moved, run: Run | None) -> None:
        state, was_checked_out = self.state, self.state.checked_out_in
        if not state.is_made:
            state.is_made, state.branch = (True, state.branch) if result.branch_at == job.new else (False, "")
            self.runtime.tell(m.TREE + state.root_id, m.Changed())
            return
        if state.merge and job.old == job.new:
            state.merge.has_looked = True
        is_in_the_way = result.branch_at != job.new or (job.old == job.new and bool(was_checked_out))
        state.checked_out_in = result.checked_out_in if is_in_the_way else ""
        if state.checked_out_in and not was_checked_out:
            self._log("landing_note", events.Note(text=waiting_reason(state) or ""))
            self.runtime.notify("needs_person", state.root_id, self._root.name, title=waiting_reason(state))
        if run and result.branch_at == job.new:
            self._landed(run)
        elif result.branch_at and result.branch_at != state.tip:
            self._adopt(result.branch_at)

    def _adopt(self, commit: str) -> None:
        """Somebody else has moved the branch."""
        self.state.tip, self.state.verdict, self.state.runs, self.state.sick_runs = commit, None, [], 0
        self._dequeue([])

    def _built(self, run: Run, built: j.Built) -> None:
        state = self.state
        if built.branch_at != state.tip:
            self._adopt(built.branch_at) if built.branch_at else setattr(state, "is_made", False)
            return
        changes, run.ids = self._changes(run), []
        for change, merged in zip(changes, built.merges, strict=True):
            if merged.outcome == "merged":
                run.ids.append(change.id)
                run.merges.append(merged.commit)
                run.files.append(merged.files)
            elif run.ids:  # an earlier change is the cause, and may yet be sent back
                change.is_deferred = True
            elif merged.outcome == "contained":
                self._settle(change, r.Landed(None))
            else:
                self._settle(change, r.SendBack(wording.conflicted(merged.files)))
        run.commit, run.content = built.commit, built.content
        same = next((each for each in state.runs if each.is_inferred and each.content == run.content), None)
        if not run.ids:
            return
        if not self._tree.check:
            run.is_good = True
            state.runs.append(run)
        elif same and same.ids == run.ids and len(run.ids) == 1 and not same.broken:
            same.is_inferred = False  # with tests to name, a run of its own can still show them to be flaky
        else:
            state.runs = [each for each in state.runs if each.ids != run.ids]
            self._check(run)

    def _settle(self, change: Change, outcome: r.Landed | r.SendBack) -> None:
        self._dequeue([change.id])
        if change.author:
            self.runtime.tell(change.author, outcome)
        elif isinstance(outcome, r.SendBack):
            merging.refuse(
                self.runtime, self.state, merging.needs_repair(self.state, self._root.name, outcome.why)
            )
        elif self.state.merge:
            self.state.merge.is_queued = False

    def _tests(self, key: str) -> Tests | None:
        return self.runtime.store[r.TESTS].get((self.state.root_id, key))

    def _checked(self, run: Run, result: j.Checked) -> None:
        state, tip, tests = self.state, self.state.verdict, result.tests
        run.passes, run.output, run.log = result.code == 0, result.output, result.log
        run.output += "\n[It ran out of time, and was ended.]" if result.code is None else ""
        run.tests = (len(tests.passed), len(tests.failed)) if tests else None
        tip_tests = self._tests(state.tip)
        if run.ids:
            self._note_flaky(run, tests)
        judgement = checks.judge(tip.passes, tip_tests, run.passes, tests, state.flaky) if tip else "no_worse"
        run.is_good, run.unjudged = judgement != "worse", judgement == "unjudged"
        run.broken = [] if run.is_good else checks.broken(tip_tests, tests)[:MOST_TESTS]
        counts = run.tests or (None, None)
        self._log(
            "check_finished",
            events.CheckFinished(state.check_runs, run.passes, run.is_good, result.code, run.log, *counts),
        )
        is_flaky = bool(run.broken) and set(run.broken) <= set(state.flaky)
        if not tip:
            self._first_verdict(run, result)
        elif not run.ids:
            self._tip_checked_again(run, is_flaky)
        elif is_flaky and state.reruns < MOST_RERUNS:
            state.reruns += 1
        else:
            named = set(result.named)
            run.named = [
                each for each, files in zip(run.ids, run.files, strict=True) if named.intersection(files)
            ]
            state.runs.append(run)
            state.reruns, state.is_tip_fresh = 0, False
            if run.is_good:
                state.blamed = []
                self.runtime.store[r.TESTS].put((state.root_id, run.commit), tests)

    def _note_flaky(self, run: Run, tests: Tests | None) -> None:
        state = self.state
        earlier = state.failures.pop(run.content, [])
        passed = set(tests.passed if tests else ())
        state.flaky = [*dict.fromkeys(state.flaky + [test for test in earlier if test in passed])][
            -MOST_TESTS:
        ]
        if tests and tests.failed:
            recent = [*state.failures.items()][1 - REMEMBERED_FAILURES :]
            state.failures = dict(recent) | {
                run.content: checks.broken(self._tests(state.tip), tests)[:MOST_TESTS]
            }

    def _first_verdict(self, run: Run, result: j.Checked) -> None:
        state, rows = self.state, self.runtime.store[r.TESTS]
        if not state.has_run and (result.code is None or result.code in checks.CANNOT_RUN):
            cause = "ran past checkTimeoutMs" if result.code is None else f"cannot run (exit {result.code})"
            said = run.output.strip()[-500:]
            self._pause(
                f"the check {cause}. Set another with `acpmux session check {self._root.name} CMD`. It said: "
                f"{said}"
            )
            return
        rows.put((state.root_id, state.tip), result.tests)
        if not state.has_run:
            rows.put((state.root_id, r.START), result.tests)
            self.runtime.tell(state.root_id, r.FirstOutput())
        state.verdict, state.has_run = run, True
        self._note_lost_tests(result.tests)
        if not run.passes and not (result.tests and result.tests.is_usable):
            self._log("landing_note", events.Note(text=cannot_judge(run, result.note)))

    def _tip_checked_again(self, run: Run, is_flaky: bool) -> None:
        state = self.state
        if run.is_good or is_flaky:
            if state.sick_runs == 1 and 0 < len(state.sick_tests) <= FEW_TESTS:
                state.flaky = [*dict.fromkeys(state.flaky + state.sick_tests)]
            state.sick_runs, state.is_tip_fresh, state.blamed = 0, not state.sick_runs, []
            return
        for author in state.blamed:
            self.runtime.tell(author, r.Refund())
        state.runs = [each for each in state.runs if each.is_good]
        state.blamed, state.failures, state.sick_tests = [], {}, run.broken
        state.sick_runs += 1
        if state.sick_runs == 1:
            self._log("landing_note", events.Note(text=f"{waiting_reason(state)}\n{wording.output_of(run)}"))
        merging.refuse(
            self.runtime, state, Refusal("merge.failed", f"{waiting_reason(state)}.")
        ) if state.merge and state.merge.is_queued else None

    def _blame(self, run: Run) -> None:
        """The tip is checked first if a wrong blame would be the second in a row, or could not be undone."""
        state, (change,) = self.state, self._changes(run)
        if (state.blamed or change.is_last_attempt) and not state.is_tip_fresh:
            self._check(Run(commit=state.tip))
            return
        state.blamed += [change.author] if change.author and not state.is_tip_fresh else []
        self._settle(change, r.SendBack(wording.broke(run)))

    def _landed(self, run: Run) -> None:
        state, rows = self.state, self.runtime.store[r.TESTS]
        before, start = self._tests(state.tip), self._tests(r.START)
        after = self._tests(run.commit) if run.ids else before
        lost = checks.lost(before.passed + before.failed, after) if before else []
        runs, changes = landing.after_landing(run, state.runs), self._changes(run)
        for change, commit, own in zip(changes, run.merges, checks.share_out(lost, run.files), strict=True):
            own = own[:MOST_TESTS]
            self._log("landed", events.Landed(change.name, commit, change.summary, run.unjudged, own))
            self._settle(change, r.Landed(commit, run.unjudged, own))
        rows.clear(state.root_id)
        rows.put((state.root_id, r.START), start)
        rows.put((state.root_id, run.commit), after)
        state.tip, state.runs = run.commit, runs
        if run.ids:
            run.files, run.merges, run.ids = [], [], []
            state.verdict = run if self._tree.check and not run.is_inferred else None
            self._note_lost_tests(after)

    def _note_lost_tests(self, tests: Tests | None) -> None:
        start = self._tests(r.START)
        self.state.lost_tests = checks.lost(start.failed, tests)[:MOST_TESTS] if start else []

    def _merged(self, done: jobs.Done) -> None:
        state = self.state
        result: Any = done.result
        if result and result.outcome == "diverged" and state.merge:
            state.merge.is_queued = True
            self._enqueue(None, result.target, result.target_at, "the commits that it has gained")
            return
        merging.conclude(self.runtime, state, result, done.error)
        if result and result.rejoined:
            state.current = Run(commit=result.rejoined, is_good=True)
            self._start(j.Move(state.checkout, state.branch, state.tip, result.rejoined))

    handlers: ClassVar = {
        r.Open: open,
        r.Submit: submit,
        r.Withdraw: withdraw,
        r.CheckChanged: check_changed,
        r.Merge: merge,
        r.ForgetMerge: forget_merge,
        r.Close: close,
        m.AtRest: at_rest,
        jobs.Done: job_done,
    }


def waiting_reason(state: LandingState) -> str | None:
    if state.checked_out_in:
        return (
            f"Landing waits while {state.branch} is checked out in {state.checked_out_in}. Switch that to "
            "another branch"
        )
    if state.sick_runs:
        return (
            "Landing waits, because the check has got worse on work that had passed. It is tried again by "
            "itself"
        )
    return None


def cannot_judge(run: Run, note: str) -> str:
    return (
        f"The check fails and gives no usable report{f' ({note})' if note else ''}, so it cannot tell a good "
        "change from a bad one, and changes land unjudged until it passes. To do better, have it write "
        "JUnit XML to $ACPMUX_JUNIT and go on past errors, as `pytest --continue-on-collection-errors "
        f'--junitxml="$ACPMUX_JUNIT"` does.\n{wording.output_of(run)}'
    )
