"""The person again, as the owner of the tasks and of the repository."""

from collections.abc import Callable
from functools import partial
from typing import Any

from acpmux_actors.core.vocabulary import Json
from acpmux_actors.harness.simulation import choices, project
from acpmux_actors.harness.simulation.connection import OpenRequest
from acpmux_actors.harness.simulation.facts import SessionFacts
from acpmux_actors.harness.simulation.ledger import Ledger
from acpmux_actors.harness.simulation.person import Person
from acpmux_actors.harness.simulation.work.agents import HARNESSES
from acpmux_actors.harness.simulation.work.ledger import WorkLedger
from acpmux_actors.harness.simulation.work_facts import MergeAsked, TaskFacts


class Owner:
    def __init__(self, ledger: Ledger, work_ledger: WorkLedger, person: Person) -> None:
        self._ledger, self._work_ledger, self._person = ledger, work_ledger, person
        self._work, self._happened = ledger.work, ledger.happened
        self._world, self._random = ledger.world, ledger.world.random
        self._repository = ledger.world.repository
        self._menu = choices.RandomSubset(self._random, _ACTS, 0.7)
        self._merged: set[str] = set()  # the roots that have had their last merge

    def act(self) -> None:
        if roots := self._roots():
            self._random.choice(self._menu)(self, self._random.choice((roots[0], *roots)))

    def _roots(self) -> list[SessionFacts]:
        return [each for each in self._ledger.sessions.values() if not each.parent]

    def _tasks(self, root: SessionFacts) -> list[TaskFacts]:
        return [each for each in self._work.tasks.values() if each.name.startswith(f"{root.name}/")]

    def _ask(
        self, verb: str, root: SessionFacts | None, then: Callable[[Json | None], object], **params: Any
    ) -> None:
        """`then` gets the result, or None for a refusal."""

        def answered(_: OpenRequest, response: Json) -> None:
            self._world.note("request", f"the answer to {verb}: {response.get('error', 'ok')}")
            then(response.get("result"))

        self._person.ask(f"_acpmux/{verb}", root, answered, **params)

    def _counting(self, what: str) -> Callable[[Json | None], None]:
        return lambda result: self._happened.update({what: result is not None})

    # Tasks

    def add_tasks(self, root: SessionFacts) -> None:
        tasks, wanted = self._work_ledger.new_tasks(root.name, None)
        if tasks:
            accepted = self._work_ledger.accepted
            self._ask("add_tasks", root, lambda result: accepted(tasks if result else []), tasks=wanted)

    def _pick(self, root: SessionFacts, *states: str) -> TaskFacts | None:
        tasks = [each for each in self._tasks(root) if each.state in states]
        return self._random.choice(tasks) if tasks else None

    def cancel_task(self, root: SessionFacts) -> None:
        if task := self._pick(root, "landing") or self._pick(root, "waiting", "running", "blocked", "failed"):
            self._update(task.name, "cancel", "person cancels a task")

    def retry_task(self, root: SessionFacts) -> None:
        if task := self._pick(root, "blocked", "failed", "cancelled"):
            harness = self._random.choice((None, None, *HARNESSES))
            self._update(
                task.name, "retry", "hand-over" if harness else "person retries a task", harness=harness
            )

    def _update(self, name: str, action: str, what: str, **params: Any) -> None:
        self._ask("update_task", None, self._counting(what), name=name, action=action, **params)

    def disturb_worker(self, root: SessionFacts) -> None:
        task = self._pick(root, "landing") or self._pick(root, "running", "blocked", "done")
        if task and (worker := self._ledger.sessions.get(task.name)):
            act = self._random.choice((*[Person.prompt] * 3, Person.remove, Person.cancel))
            self._happened["worker removed"] += act is Person.remove
            act(self._person, worker)

    def pause(self, root: SessionFacts) -> None:
        self._person.cancel(root)

    def set_check(self, root: SessionFacts) -> None:
        result = self._work.results[root.name]

        def answered(_: OpenRequest, response: Json) -> None:
            result.changing_check -= 1
            self._happened["check changed"] += "result" in response

        if result.has_check:
            result.changing_check += 1
            result.verdicts, result.reports = dict.fromkeys(result.verdicts, False), {}
            self._person.ask(
                "_acpmux/set_check", root, answered, True, check=self._random.choice(project.CHECKS)
            )

    # The repository

    def _commit(self, branch: str, path: str, text: str) -> None:
        self._work_ledger.is_by_hand = True
        self._repository.commit({path: text}, branch)
        self._work_ledger.is_by_hand = False

    def _line(self) -> str:
        return f"{self._work_ledger.new_mark()}{self._random.choice(('', '', '', ' bad'))}\n"

    def edit_checkout(self, _: SessionFacts) -> str:
        path, files = self._random.choice((*project.SHARED, "own", "own")), self._repository.checkout.files
        line = self._line()
        files[path] = files.get(path, "") + line
        self._work.persons_marks |= project.marks_in({path: line})
        return path

    def commit_to_main(self, root: SessionFacts) -> None:
        path = self.edit_checkout(root)
        self._commit("main", path, self._repository.checkout.files[path])
        self._happened["commit to main"] += 1

    def _branch(self, root: SessionFacts) -> str | None:
        branch = self._work.results[root.name].branch
        return branch if branch in self._repository.branches else None

    def commit_to_result(self, root: SessionFacts) -> None:
        if branch := self._branch(root):
            path = self._random.choice((*project.SHARED, "fix"))
            self._commit(branch, path, self._repository[branch].files.get(path, "") + self._line())
            self._happened["result moved by hand"] += 1

    def pick_from_result(self, root: SessionFacts) -> None:
        """As a cherry-pick does."""
        if branch := self._branch(root):
            files, own = self._repository[branch].files, self._repository.checkout.files
            if new := [path for path in files if path not in own]:
                self._commit("main", path := self._random.choice(new), files[path])
                self._happened["cherry-pick"] += 1

    def check_out_result(self, root: SessionFacts) -> None:
        if branch := self._branch(root):
            checked_out = self._repository.checked_out
            checked_out[branch] = "/elsewhere"
            self._world.note("request", f"the person: checks out {branch}")
            ms = self._random.choice((1_000, 10_000, 30_000))
            self._world.clock.after(ms, lambda: checked_out.pop(branch, None))
            self._happened["result checked out"] += 1

    def merge(self, root: SessionFacts) -> None:
        asked, squash = MergeAsked(root.name, self._random.random() < 0.3), self._random.random() < 0.4

        def answered(result: Json | None) -> None:
            self._work.merges_asked.remove(asked)
            if result and result["hasChanged"]:
                self._happened["squash" if squash else "merge"] += 1

        self._work.merges_asked.append(asked)
        self._ask("merge", root, answered, squash=squash, force=asked.force)

    def clean(self, root: SessionFacts) -> None:
        def answered(result: Json | None) -> None:
            self._happened["clean"] += bool(result and result["removed"])
            self._ledger.check("cleaned")

        force = self._random.random() < 0.1
        self._work.may_discard |= force
        self._ask("clean", self._random.choice((root, None)), answered, force=force)

    # Once the faults have stopped

    def survey(self) -> None:
        for root in self._roots():
            self._ask("tasks", root, partial(self._listed, root))
            self._person.ask("_acpmux/wait", root, tree=True)

    def _listed(self, root: SessionFacts, listing: Json | None) -> None:
        self._ledger.check("listed", (root, listing))

    def tidy(self) -> bool:
        """Does what each task that cannot go on needs. Then merges and cleans."""
        roots = self._roots()
        unfinished = [each for root in roots for each in self._tasks(root) if each.is_open]
        for task in unfinished:
            if task.state in ("blocked", "failed"):
                has_begun = task.name in self._ledger.sessions  # or else a budget may refuse its harness
                self._update(task.name, "retry", "", harness=None if has_begun else "scripted")
            elif task.adder and self._is_held_by(task.adder):
                self._person.post(self._ledger.sessions[task.adder], {})
        if unfinished:
            return True
        if root := next(
            (each for each in roots if self._branch(each) and each.name not in self._merged), None
        ):
            self._merged.add(root.name)
            self.merge(root)
            self._world.clock.after(choices.duration_ms(self._random), lambda: self.clean(root))
        return bool(root)

    def _is_held_by(self, adder: str) -> bool:
        """Its tasks may wait for work that has come back, and it is no task that a retry would wake."""
        own = self._work.tasks.get(adder)
        return self._work.authors[adder].is_sent_back and not (own and own.is_open)


_ACTS: dict[Callable[[Owner, SessionFacts], object], int] = {
    Owner.add_tasks: 5,
    Owner.cancel_task: 3,
    Owner.retry_task: 4,
    Owner.disturb_worker: 4,
    Owner.pause: 1,
    Owner.set_check: 1,
    Owner.edit_checkout: 1,
    Owner.commit_to_main: 2,
    Owner.pick_from_result: 2,
    Owner.commit_to_result: 2,
    Owner.check_out_result: 2,
    Owner.merge: 4,
    Owner.clean: 2,
}
