"""One per tree that has tasks: starts each when it can, follows its worker, and tells the adders."""

from typing import ClassVar

from acpmux_actors.actors import jobs
from acpmux_actors.actors import messages as m
from acpmux_actors.actors.batch import News
from acpmux_actors.actors.runtime import Actor, Runtime
from acpmux_actors.actors.session.creation import draft
from acpmux_actors.core import names, tasks
from acpmux_actors.core.errors import Refusal
from acpmux_actors.core.mail import Asker, Mail, Provenance
from acpmux_actors.core.roster import FOR_A_TASK
from acpmux_actors.core.state import SessionState, Standing
from acpmux_actors.core.tasks import CLOSED, GOING, PERSON, Board, Task
from acpmux_actors.core.vocabulary import Json, TaskState
from acpmux_actors.core.work import Work
from acpmux_actors.features.work import records as r
from acpmux_actors.features.work import wording
from acpmux_actors.protocol.events import TaskMoved
from acpmux_actors.store.store import LANDINGS

REASON_CHARS = 4_000


def draft_worker(
    runtime: Runtime, task: Task, parent: SessionState, brief: str, asker: Asker
) -> SessionState:
    """Refuses a task that could never start."""
    tree, short_name = runtime.store.tree(parent.root_id), task.name.rpartition("/")[2]
    root = runtime.store.find(parent.root_id) if tree.worktrees else parent
    provenance = Provenance("subsession_message", task.adder) if task.adder else None
    mail = Mail.of_text(runtime.new_id("m"), brief, provenance)
    order = m.Create(
        runtime.new_id("s"),
        asker,
        bool(task.adder),
        short_name,
        model=task.model,
        host=task.host,
        effort=task.effort,
        first_mail=mail,
    )
    cwd = (tree.worktrees and root.work and root.work.source) or root.cwd
    harness = task.harness or parent.harness
    state = draft(
        runtime, order, harness=harness, policy=parent.policy, parent=parent, cwd=cwd, cwd_host=root.host
    )
    if tree.worktrees and (state.host or root.host):
        advice = "A task's work can land only from this machine. Leave `host` out, or use Agent."
        raise Refusal("task.invalid", f"{task.name} would run on {state.host or root.host}. {advice}")
    if task.adder and not state.host and runtime.store.find(parent.root_id).host:
        raise Refusal(
            "permission.person_required", "Only the person may put a remote tree's work on this machine."
        )
    state.work = Work(task=task.number, is_persons_task=task.adder == PERSON)
    return state


class TaskBoard(Actor, kind="tasks"):
    def __init__(self, runtime: Runtime, root: SessionState) -> None:
        super().__init__(runtime, r.BOARD + root.id)
        self._root_id, self._root_name = root.id, root.name
        self._board = Board(runtime.store[r.TASKS].scan(root.id))
        tree = runtime.store.tree(root.id)
        self._lands = tree.worktrees
        self._standings = {key: each for key, each in tree.others.items() if key.startswith(self.address)}
        self._may_start: dict[str, bool] = {}  # by adder, until a pause or the landing changes
        self._touched = set(self._board.counts)  # the adders whose standing may have changed
        self._startable: set[str] = set()
        self._stuck: set[str] = set()  # adders with a task that has just become blocked or failed
        self._moved: set[str] = set()  # adders with a task that has stopped, other than by their own act
        self._rested: set[str] = set()  # sessions that may have nothing left to wait for
        self._has_news = False

    @classmethod
    def load(cls, runtime: Runtime, address: str) -> None:
        if root := runtime.store.session(address.removeprefix(r.BOARD)):
            cls.start(runtime, root)

    @property
    def is_dormant(self) -> bool:
        return not any(self._board.has(adder, GOING) for adder in self._board.counts)

    def on_receive(self, message: m.Message) -> object:
        result = super().on_receive(message)
        for number, task in self._board.changed.items():
            self.runtime.store[r.TASKS].put((self._root_id, number), task)
            self._touched.add(task.adder)
            self._has_news = self.runtime.batch.durable = True
        self._board.changed.clear()
        self._stand()
        if self._has_news and not isinstance(message, m.AtRest):
            self.runtime.tell(m.TREE + self._root_id, m.Consult())
        return result

    # Adding, cancelling and retrying

    def add(self, message: r.Add) -> None:
        board, store, new = self._board, self.runtime.store, [task for task, _ in message.tasks]
        adder, parent = new[0].adder, new[0].adder or self._root_name
        if board.open + len(new) > tasks.MOST_OPEN:
            advice = f"A tree holds at most {tasks.MOST_OPEN:,} open tasks. Add the rest once some are done."
            raise Refusal("task.invalid", advice)
        wanted = {each.lower(): board.get(f"{parent}/{each}") for task in new for each in task.after}
        earlier = {short for short, task in wanted.items() if task and task.adder == adder}
        tasks.check_list([(task.name[len(parent) + 1 :], task.after) for task in new], earlier)
        for task in new:
            if board.get(task.name) or store.is_taken(task.name):
                raise Refusal("name.taken", f"{task.name} already exists. Pick another name.")
        if gone := [task.name for task in wanted.values() if task and task.state == "cancelled"]:
            raise Refusal(
                "task.invalid", f"{gone[0]} is cancelled, so nothing can come after it. Retry it first."
            )
        spelled = {task.name.lower(): task.name for task in (*new, *filter(None, wanted.values()))}
        for number, (task, brief) in enumerate(message.tasks, len(board.tasks) + 1):
            task.number = number
            task.after = list(dict.fromkeys(spelled[f"{parent}/{each}".lower()] for each in task.after))
            store[r.BRIEFS].put((self._root_id, number), brief)
        board.add(new)
        if self._lands:
            self.runtime.tell(r.LANDING + self._root_id, r.Open())

    def cancel(self, message: r.CancelTask) -> list[str]:
        task = self._find(message.name, message.by)
        if task.state == "done":
            raise Refusal("task.closed", f"{task.name} is done. To undo its work, add a task for that.")
        return [] if task.state == "cancelled" else self._cancel(task, message.by)

    def _cancel(self, first: Task, by: str | None) -> list[str]:
        falling, landing = (
            list(self._board.falling_with(first)),
            self.runtime.store[LANDINGS].get(self._root_id),
        )
        if landing and landing.doing == "Move" and landing.current and by is not None:
            authors = {change.author for change in landing.queue if change.id in landing.current.ids}
            if late := [task.name for task in falling if task.worker and task.worker in authors]:
                raise Refusal(
                    "task.closed", f"It is too late: the work of {late[0]} is landing at this moment."
                )
        for task in falling:
            whose = f"{by or 'the person'} cancelled it" if task is first else f"{first.name} was cancelled"
            self._move(task, "cancelled", whose, by)
            if task.worker:
                self.runtime.tell(task.worker, r.StopWork())
        return [task.name for task in falling]

    def retry(self, message: r.RetryTask) -> None:
        task, runtime = self._find(message.name, message.by), self.runtime
        if task.state not in ("blocked", "failed", "cancelled"):
            raise Refusal(
                "task.invalid",
                f"{task.name} is {task.state}. Only a blocked, failed or cancelled task can be retried.",
            )
        if message.by and task.retries >= tasks.AGENTS_RETRIES:
            advice = (
                f"Agents have retried {task.name} twice. Only the person can again: say what stands in the "
                "way."
            )
            raise Refusal("permission.person_required", advice)
        worker, key = runtime.store.session(task.worker or ""), (self._root_id, task.number)
        brief = runtime.store[r.BRIEFS].get(key) or ""
        task.retries, task.attempts = task.retries + bool(message.by), 0
        task.harness = message.harness or task.harness
        task.model = None if message.harness else task.model
        if worker:
            handover = r.Handover(message.harness, brief) if message.harness else None
            text = f"Your task was {task.state}, and is tried again. The reason was:\n{task.reason}"
            self._move(task, "running")
            runtime.tell(worker.id, r.Retry(text, message.by, message.message, handover))
        else:
            runtime.store[r.BRIEFS].put(key, f"{brief}\n\n{message.message}".strip())
            self._move(task, "waiting")
            self._board.review(task)

    def _find(self, name: str, by: str) -> Task:
        task = self._board.get(f"{by or self._root_name}/{name}") or self._board.get(name)
        if not task:
            raise Refusal(
                "task.not_found",
                f"No task is named {name[:200]!r}. ListTasks, or `acpmux task ls`, lists them.",
            )
        if by and not (task.adder and names.is_within(task.adder, by)):
            advice = f"{task.name} was not added by you or a descendant of yours. Ask whoever added it."
            raise Refusal("permission.person_required", advice)
        return task

    def has_open(self, message: r.HasOpenTasks) -> bool:
        return self._board.has_open(message.adder)

    def hold(self, message: r.Hold) -> None:
        for task in self._board.by_adder.get(message.adder, ()):
            is_held = bool(message.turn_id) and (task.is_held or task.added_in == message.turn_id)
            if is_held != task.is_held and task.state in ("waiting", "ready"):
                self._board.hold(task, is_held)

    def removed(self, message: r.Removed) -> None:
        """A worker's task goes with it, and so do an adder's tasks."""
        own = self._board.get(message.name)
        if own:
            own.worker, self._board.changed[own.number] = None, own
        for task in filter(None, (own, *self._board.by_adder.get(message.name, ()))):
            if task.state not in CLOSED:
                self._cancel(task, None)

    # Workers

    def slot_free(self, _: m.SlotFree) -> None:
        runtime, task = self.runtime, self._board.next_to_start(self._startable)
        assert task
        self._move(task, "running")
        try:
            parent = runtime.store.find(task.adder or self._root_id)
            brief = runtime.store[r.BRIEFS].get((self._root_id, task.number)) or ""
            state = draft_worker(runtime, task, parent, brief, asker := Asker(task.name, self.address))
        except Refusal as refusal:
            self._move(task, "failed", refusal.message)
        else:
            runtime.tell(m.TREE + self._root_id, m.Admit(state, None, asker))

    def answered(self, message: m.Answered) -> None:
        task = self._board.tasks[message.ticket.lower()]
        if isinstance(message.result, m.Born):
            task.worker, self._board.changed[task.number] = message.result.id, task
            if earlier := [self._board.tasks[name.lower()] for name in task.after]:
                self.runtime.tell(task.worker, r.Summarise(wording.predecessors(earlier), wake=False))
        else:
            self._move(task, "failed", str(message.result))

    def worker_says(self, message: r.WorkerSays) -> None:
        task, state = self._board.tasks[message.name.lower()], message.state
        values = dict(message.values)
        reason = values.pop("reason", None)
        for name, value in values.items():
            setattr(task, name, value)
        self._board.changed[task.number] = task
        if state in ("landing", "done") and self._board.has_open(task.name):
            state = "running"
        if state and state != task.state and task.state in ("running", "landing", "blocked"):
            task.changed_nothing = state == "done" and self._lands and not task.commit
            self._move(task, state, str(reason) if reason else None)
        self._rested.add(task.name)

    def unblock(self, message: r.Unblock) -> None:
        if (task := self._board.tasks[message.name.lower()]).state == "blocked":
            self._move(task, "running")

    def _move(self, task: Task, state: TaskState, reason: str | None = None, by: str | None = None) -> None:
        runtime = self.runtime
        if task.state in (*GOING, "waiting") and state not in GOING and by != task.adder:
            self._moved.add(task.adder)
        self._board.move(task, state)
        task.reason = reason and reason[:REASON_CHARS]
        runtime.tell(self._root_id, m.Log("task_moved", TaskMoved(task.name, state, task.reason)))
        if state in ("blocked", "failed"):
            self._stuck.add(task.adder)
            runtime.notify(
                "task_failed", self._root_id, self._root_name, task=task.name, state=state, reason=task.reason
            )
        if task.worker and state in ("done", "failed"):
            runtime.tell(task.worker, r.CloseWork(is_done=state == "done"))

    def at_rest(self, message: m.AtRest) -> None:
        if message.has_changed:
            self._may_start.clear()
            self._touched.update(self._board.counts)
            self._rested.update(task.name for task in self._board.tasks.values() if task.state == "running")
        woken = self._tell_adders()
        rested = {ancestor for name in (*message.rested, *self._rested) for ancestor in names.lineage(name)}
        self._rested.clear()
        for task in filter(None, map(self._board.get, sorted(rested - woken))):
            self._look_at(task)
        self._tell_adders()
        if self._has_news:
            self._has_news = False
            self.runtime.batch.outputs.append(tasks_changed(self.runtime, self._root_id, self._root_name))

    def _look_at(self, task: Task) -> None:
        """A running task whose worker has nothing to wait for would stay so for ever."""
        store = self.runtime.store
        worker = store.session(task.worker) if task.worker and task.state == "running" else None
        if not worker or not worker.work or worker.at_work or worker.work.is_queued:
            return
        if worker.paused and worker.paused.cause not in ("retries", "untrusted"):
            return
        if worker.paused or (worker.last and worker.last.outcome == "errored"):
            self._move(task, "failed", worker.paused.reason if worker.paused else worker.failure)
        elif self._board.has(task.name, GOING) or store.at_work_below(task.name):
            return
        elif worker.work.reminders:
            self._move(task, "blocked", store.reply(worker).strip() or "It ended two turns without Finish.")
        elif worker.last and worker.last.outcome == "interrupted":
            self.runtime.tell(worker.id, r.Remind(wording.CUT_OFF, counts=False))
        else:
            self.runtime.tell(worker.id, r.Remind(wording.NO_FINISH))

    def _tell_adders(self) -> set[str]:
        board, store = self._board, self.runtime.store
        due = {adder for adder in self._moved if not board.has(adder, GOING)} | self._stuck
        self._moved, self._stuck = set(), set()
        for adder in sorted(due - {PERSON}):
            own = board.get(adder)
            if store.is_taken(adder) and not (own and own.state in ("cancelled", "failed")):
                text = wording.board_summary(
                    board.by_adder[adder], store[LANDINGS].get(self._root_id), board.has(adder, GOING)
                )
                self.runtime.tell(store.resolve(adder)[0], r.Summarise(text))
        return due

    # What the tree is told

    def _stand(self) -> None:
        for adder in sorted(self._touched):
            is_going = self._board.has(adder, ("ready", "landing")) and not self._is_paused(adder)
            can_start = is_going and self._board.has(adder, ("ready",)) and self._has_tip()
            (self._startable.add if can_start else self._startable.discard)(adder)
            name = f"{adder or self._root_name}/(tasks)"
            self._tell_tree(Standing(f"{self.address}/{adder}", name, is_going, False, None, False))
        self._touched.clear()
        claim = (FOR_A_TASK, 0) if self._startable else None
        self._tell_tree(
            Standing(self.address, f"{self._root_name}/(tasks)", bool(claim), False, claim, False)
        )

    def _tell_tree(self, standing: Standing) -> None:
        earlier = self._standings.get(standing.id)
        if standing != earlier and (earlier or standing.at_work or standing.id == self.address):
            self._standings[standing.id] = standing
            self.runtime.tell(m.TREE + self._root_id, m.HelperStands(self.address, standing))

    def _is_paused(self, adder: str) -> bool:
        if adder not in self._may_start:
            states = [self.runtime.store.find(name) for name in {self._root_id, adder or self._root_id}]
            self._may_start[adder] = not any(each.paused or each.removal for each in states)
        return not self._may_start[adder]

    def _has_tip(self) -> bool:
        landing = self.runtime.store[LANDINGS].get(self._root_id) if self._lands else None
        return not self._lands or bool(landing and landing.is_made)

    def inspected(self, message: jobs.Done) -> None:
        """The rest of AddTasks' answer."""
        files = message.result.unlanded if message.result else []
        self.runtime.answer(message.waiting, added(files))

    handlers: ClassVar = {
        r.Add: add,
        r.CancelTask: cancel,
        r.RetryTask: retry,
        r.HasOpenTasks: has_open,
        r.Hold: hold,
        r.Unblock: unblock,
        r.Removed: removed,
        r.WorkerSays: worker_says,
        m.SlotFree: slot_free,
        m.Answered: answered,
        m.AtRest: at_rest,
        jobs.Done: inspected,
    }


def added(unlanded: list[str]) -> Json:
    note = "Added. End your turn: you are woken when one is blocked or fails, or none can go further."
    if not unlanded:
        return {"ok": True, "note": note}
    unseen = "Your tasks will not see these changes of yours. Next time, call Finish before AddTasks."
    return {"ok": True, "note": f"{note} {unseen}", "unlanded": unlanded[:20]}


def tasks_changed(runtime: Runtime, root_id: str, root_name: str) -> News:
    return News(
        r.TASKS_CHANGED,
        lambda who: {"sessionId": root_id} if who.may_reach(runtime.store, root_name) else None,
    )
