"""Keeps the facts of tasks and landing up to date, and has each new one checked."""

import itertools

from acpmux_actors.core.vocabulary import Json
from acpmux_actors.harness.simulation.facts import SessionFacts
from acpmux_actors.harness.simulation.ledger import BRIEF, Ledger
from acpmux_actors.harness.simulation.work_facts import Author, TaskFacts, TaskMove, TipMove, author_of

MOST_TASKS = 7


class WorkLedger:
    def __init__(self, ledger: Ledger) -> None:
        self.is_by_hand = False  # the person is moving a branch
        self._ledger, self._work, self._happened = ledger, ledger.work, ledger.happened
        self._repository, self._random = ledger.world.repository, ledger.world.random
        self._numbers = itertools.count(1)
        ledger.listeners.append(self._logged)
        self._repository.on_move.append(self._moved)

    # What the agents and the person make up

    def new_mark(self) -> str:
        self._work.marks.add(mark := f"@{next(self._numbers)}")
        return mark

    def new_summary(self, name: str) -> str:
        author, summary = self._work.authors[name], f"finish {next(self._numbers)}"
        author.finishes[summary] = set(author.marks)
        return summary

    def new_tasks(self, parent: str, adder: str | None) -> tuple[list[TaskFacts], list[Json]]:
        """And the same as a request has them. Each may come after earlier ones of its adder."""
        tasks, random = self._work.tasks, self._random
        earlier = [each for each in tasks.values() if each.is_accepted and _is_of(each, parent, adder)]
        new: list[TaskFacts] = []
        for _ in range(min(random.choice((1, 2, 3, 5)), MOST_TASKS - len(tasks))):
            after = [each for each in (*earlier, *new) if random.random() < 0.2]
            new.append(task := TaskFacts(f"{parent}/t{next(self._numbers)}", adder, after))
            tasks[task.name] = task
        return new, [
            {"name": _short(each), "brief": BRIEF + each.name, "after": [*map(_short, each.after)]}
            for each in new
        ]

    def accepted(self, tasks: list[TaskFacts]) -> None:
        for task in tasks:
            task.is_accepted = True
            self._happened["agent's task" if task.adder else "person's task"] += 1
            self._happened["nested task"] += task.adder in self._work.tasks

    # The log

    def _logged(self, session: SessionFacts, kind: str, msg: Json) -> None:
        work, check = self._work, self._ledger.check
        result = work.results[session.root.name]
        match kind:
            case "created":
                work.authors[session.name] = Author()
            case "task_moved":
                self._task_moved(work.tasks[msg["name"]], msg["state"])
            case "turn_result" if msg["outcome"] == "completed":
                self._completed(session)
            case "queued" if msg.get("_meta", {}).get("provenance", {}).get("kind") == "landing":
                work.authors[session.name].is_told = True
            case "check_started":
                result.checking[msg["number"]] = msg["commit"]
                self._happened["batch of changes"] += len(msg["changes"]) > 1
            case "check_finished":
                self._checked(session, msg)
            case "paused" if not session.parent:
                result.unpaused = set(result.verdicts)
            case "sent_back":
                check("sent back", (session, msg))
                work.authors[msg["name"]].is_sent_back = True
            case "landed":
                check("landed", (session, msg))
                result.announced.add(msg["commit"])
                self._happened["unjudged landing"] += msg.get("unjudged", False)

    def _task_moved(self, task: TaskFacts, state: str) -> None:
        author = self._work.authors[task.name]
        if state == "done":
            task.done_with = author.handed_in or set()
        self._ledger.check("task moved", TaskMove(task, state))
        self._happened[f"task {state}"] += 1
        self._happened["task starts after another"] += state == "running" and bool(task.after)
        self._happened["queued work cancelled"] += (task.state, state) == ("landing", "cancelled")
        task.state, task.is_accepted = state, True
        if state == "cancelled" and (worker := self._ledger.sessions.get(task.name)):
            author.is_told = True
            for item in worker.waiting.values():
                item.wakes = False
            for session in self._ledger.sessions.values():
                if f"{session.name}/".startswith(f"{task.name}/"):
                    session.interrupted()

    def _completed(self, session: SessionFacts) -> None:
        """A turn that was cancelled too late to stop it completes, and its Finish does not count."""
        author, turn = self._work.authors[session.name], session.turn
        if turn and turn.finish:
            author.is_sent_back = author.is_told = False
            if author.handed_in is None or not (turn.may_be_cancelled or session.may_be_stopped):
                author.handed_in = author.finishes[turn.finish]

    def _checked(self, root: SessionFacts, msg: Json) -> None:
        result = self._work.results[root.name]
        commit, is_usable = result.checking[msg["number"]], msg.get("testsPassed") and msg.get("testsFailed")
        if not result.changing_check:
            result.reports[commit] = result.reports.get(commit, True) and bool(is_usable)
        result.verdicts[commit] = result.verdicts.get(commit) or (msg["passes"] and not result.changing_check)

    # The repository

    def _moved(self, branch: str, old: str, new: str) -> None:
        repository, check = self._repository, self._ledger.check
        who = "the person" if self.is_by_hand else "acpmux"
        self._ledger.world.note(
            "request", f"git: {who} moves {branch} to {new[:7]}, {repository[new].message}"
        )
        if (name := branch.removeprefix("acpmux/")) != branch:
            root = name if name in self._work.results else name.rpartition("-")[0]
            self._result_moved(root, branch, old, new)
        elif not self.is_by_hand:
            check("merged" if branch == "main" else "worktree moved", branch)

    def _result_moved(self, root: str, branch: str, old: str, new: str) -> None:
        repository, result = self._repository, self._work.results[root]
        result.branch = branch
        if not old:
            result.merged.clear()
            result.verdicts.pop(new, None)  # a new result is judged by its own first check
            result.reports.pop(new, None)
        elif old != new and not self.is_by_hand:
            merges = [each for each in repository.log(new) if each.number > repository[old].number]
            self._ledger.check("tip moved", TipMove(root, repository[old], repository[new], merges))
            result.merged.update(parent for each in merges for parent in each.parents[1:])
            self._happened["landing"] += 1
            self._happened["root's work lands"] += root in map(author_of, merges)
            self._happened["landing on a failing tip"] += result.verdicts.get(old) is False
            self._happened["person's commits land"] += "main" in map(author_of, merges)
        result.tips.append(new)


def _short(task: TaskFacts) -> str:
    return task.name.rpartition("/")[2]


def _is_of(task: TaskFacts, parent: str, adder: str | None) -> bool:
    return task.adder == adder and task.name.rpartition("/")[0] == parent
