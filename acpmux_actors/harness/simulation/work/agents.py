"""What agents do with tasks and files."""

from collections.abc import Awaitable, Callable
from contextlib import suppress

from acpmux_actors.harness.agent.tools import ToolError
from acpmux_actors.harness.agent.turn import Turn
from acpmux_actors.harness.simulation import choices, project
from acpmux_actors.harness.simulation.ledger import Ledger
from acpmux_actors.harness.simulation.work.ledger import WorkLedger

HARNESSES = ("scripted", "other")
TURNS = 20  # in which agents do as they like


class Workers:
    """Once `energy` is used up, each turn mends what it finds and finishes."""

    def __init__(self, ledger: Ledger, work_ledger: WorkLedger) -> None:
        self.energy = TURNS
        self._ledger, self._work_ledger = ledger, work_ledger
        self._work, self._random = ledger.work, ledger.world.random
        self._moves = choices.RandomSubset(self._random, _MOVES, 0.8)
        self._flaw_chance = self._random.choice((0.1, 0.4, 0.7))
        self._finish_chance = self._random.choice((0.6, 0.9, 1))

    async def play(self, turn: Turn) -> None:
        random, agent_turn = self._random, self._ledger.agent_turn_of(turn.name)
        agent_turn.cwd = turn.cwd
        self._ledger.check("at work", agent_turn)
        if self.energy <= 0:
            if self._has_worktree(turn):
                project.mend(turn.files)
            if self._has_worktree(turn) or turn.name in self._work.tasks:
                await self._make(Workers.finish, turn)
            return
        self.energy -= 1
        if self._has_worktree(turn) and random.random() < 0.7:
            project.mend(turn.files, only_conflicts=turn.number == 1 or random.random() < 0.5)
        moves: list[Move] = [Workers.edit, *random.choices(self._moves, k=random.choice((0, 0, 1, 2)))]
        if turn.number == 1 and "/" not in turn.name:
            moves.append(Workers.add_tasks)
        if random.random() < self._finish_chance:
            moves.insert(random.choice((1, len(moves), len(moves))), Workers.finish)
        for move in moves:
            await self._make(move, turn)

    async def _make(self, move: "Move", turn: Turn) -> None:
        with suppress(ToolError):
            await move(self, turn)

    def _has_worktree(self, turn: Turn) -> bool:
        session = self._ledger.agent_turn_of(turn.name).session
        return session.root.name in self._work.landing_roots

    # Moves

    async def edit(self, turn: Turn) -> None:
        if not self._has_worktree(turn):
            return
        random, mark = self._random, self._work_ledger.new_mark()
        path = random.choice((*project.SHARED, *[f"file{mark[1:]}."] * 4))
        flaw = f" {random.choice(project.FLAWS)}" if random.random() < self._flaw_chance else ""
        turn.files[path] = f"{turn.files.get(path, '')}{mark}{flaw}\n"
        self._work.authors[turn.name].marks.add(mark)
        turn.note(f"{path}: {mark}{flaw}")

    async def edit_notes(self, turn: Turn) -> None:
        if not self._has_worktree(turn):
            return
        if project.NOTES in turn.files and self._random.random() < 0.5:
            del turn.files[project.NOTES]
        else:
            turn.files[project.NOTES] = f"by {turn.name}\n"

    async def work(self, turn: Turn) -> None:
        await turn.work(choices.duration_ms(self._random) / 4000)

    async def finish(self, turn: Turn) -> None:
        logged, summary = self._ledger.agent_turn_of(turn.name).turn, self._work_ledger.new_summary(turn.name)
        keep = [{"path": project.NOTES, "version": self._random.choice(("mine", "theirs", "file"))}]
        is_blocked = self.energy > 0 and self._random.random() < 0.07
        assert logged
        logged.finish = None  # until the answer, it is not known which of its calls counts
        await turn.finish(summary, blocked=is_blocked, keep=keep)
        logged.finish = None if is_blocked else summary

    async def add_tasks(self, turn: Turn) -> None:
        tasks, wanted = self._work_ledger.new_tasks(turn.name, turn.name)
        if tasks:
            await turn.add_tasks(*wanted)
            self._work_ledger.accepted(tasks)

    async def update_task(self, turn: Turn) -> None:
        below = [each for each in self._work.tasks.values() if each.name.startswith(f"{turn.name}/")]
        if not below:
            return
        task = self._random.choice(below)
        if task.state in ("blocked", "failed", "cancelled"):
            await turn.update_task(task.name, "retry", harness=self._random.choice((None, *HARNESSES)))
            self._ledger.happened["agent retries a task"] += 1
        else:
            await turn.update_task(task.name, "cancel")
            self._ledger.happened["agent cancels a task"] += 1


Move = Callable[[Workers, Turn], Awaitable[None]]

_MOVES: dict[Move, int] = {
    Workers.edit: 2,
    Workers.edit_notes: 4,
    Workers.work: 4,
    Workers.add_tasks: 3,
    Workers.update_task: 4,
}
