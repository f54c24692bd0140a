"""A tree's landing record, and what every part does with it."""

import msgspec

from acpmux_actors.actors import jobs
from acpmux_actors.actors import messages as m
from acpmux_actors.actors.runtime import Runtime
from acpmux_actors.core import names
from acpmux_actors.core.checks import Tests
from acpmux_actors.core.errors import Refusal
from acpmux_actors.core.landing import Change, LandingState
from acpmux_actors.core.state import Pause, SessionState
from acpmux_actors.features.work import merging
from acpmux_actors.features.work import records as r
from acpmux_actors.protocol import events
from acpmux_actors.protocol.jobs import AnyJob, Check
from acpmux_actors.protocol.sandbox import Sandbox
from acpmux_actors.store.store import LANDINGS


def scratch_name(root: SessionState) -> str:
    return names.branch_for(f"{root.name}-check", root.id)


class LandingContext:
    def __init__(self, runtime: Runtime, root: SessionState) -> None:
        self.runtime, self.root, self.tree = runtime, root, runtime.store.tree(root.id)
        checkout = root.source
        self.state = runtime.store[LANDINGS].get(root.id) or LandingState(root_id=root.id, checkout=checkout)

    def start(self, job: AnyJob, delay_ms: int = 0) -> None:
        root, is_sandboxed = self.root, isinstance(job, Check) and self.root.policy == "sandboxed"
        sandbox = msgspec.to_builtins(Sandbox(self.tree.writable)) if is_sandboxed else None
        self.state.job = jobs.start(
            self.runtime,
            r.LANDING + root.id,
            root.id,
            job,
            umask=root.umask,
            delay_ms=delay_ms,
            sandbox=sandbox,
        )

    def drop_job(self) -> None:
        if self.state.job:
            self.runtime.tell(m.JOBS, jobs.Drop(self.state.job))
        self.state.end_job()

    def settle(self, change: Change, outcome: r.ChangeLanded | r.SendBack) -> None:
        """Takes it out of the queue, and tells whose it is."""
        self.state.dequeue([change.id])
        if change.is_withdrawn:
            assert isinstance(outcome, r.ChangeLanded)
            self.runtime.tell(r.BOARD + self.root.id, r.MoveEnded(change.name, change.summary, outcome))
        elif change.author:
            self.runtime.tell(change.author, outcome)
        elif isinstance(outcome, r.SendBack):
            self.refuse_merge(merging.needs_repair(self.state, self.root.name, outcome.why))
        elif self.state.merge:
            self.state.merge.is_queued = False

    def refuse_merge(self, refusal: Refusal) -> None:
        merging.refuse(self.runtime, self.state, refusal)

    def pause(self, reason: str) -> None:
        """Resuming tries the same step again. Its cause may be why a run failed, so those are forgotten."""
        self.state.runs = [run for run in self.state.runs if run.is_good]
        self.root.paused = pause = Pause(reason, self.runtime.new_id("pause"), "landing")
        self.runtime.tell(self.root.id, m.PauseTree(pause))
        self.refuse_merge(Refusal("merge.failed", reason))

    def tests_at(self, commit: str) -> Tests | None:
        return self.runtime.store[r.TESTS].get((self.root.id, commit))

    def keep_tests(self, commit: str, tests: Tests | None) -> None:
        self.runtime.store[r.TESTS].put((self.root.id, commit), tests)

    def forget_tests(self) -> None:
        self.runtime.store[r.TESTS].clear(self.root.id)

    def log(self, kind: str, msg: object) -> None:
        self.runtime.tell(self.root.id, m.Log(kind, msg))

    def note(self, text: str) -> None:
        self.log("landing_note", events.Note(text=text))
