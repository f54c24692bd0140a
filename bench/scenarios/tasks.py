"""Tasks from start to landing: what they cost a coordinator, and what one costs the machine."""

import time
from statistics import median

from bench.rig import processes
from bench.rig.board import Board, adding, task
from bench.rig.checks import check
from bench.rig.lab import Lab, Numbers
from bench.rig.prompter import EVENT, Prompter
from bench.rig.repository import Repository
from bench.rig.subjects import AGENT_ARGV, Subject

CAPACITY = 4
LINKS = 8


def coordinator(lab: Lab, tasks: int) -> Numbers:
    names = [f"t{number}" for number in range(tasks)]
    with lab.acpmux() as acpmux:
        peer, repository = acpmux.start(), Repository(acpmux)
        board = Board(acpmux, repository, "lead", coordinator=True, capacity=CAPACITY)
        peer.turn(board.id, adding([task(name) for name in names]))
        board.wait()
        check(repository.top_files(board.branch) == {"lib", *names}, "not all tasks landed")
        turns = peer.call("_acpmux/events", sessionId=board.id, kinds=["turn_started"])["events"]
        return {"turns": len(turns), "runs": board.listing()["checkRuns"] - 1}


def chain(lab: Lab, tasks: int, files: int) -> Numbers:
    """The first few tasks land one after another. The next blocks, and all the others wait for it."""
    names = [f"t{number}" for number in range(LINKS + 1)]
    links = [task(name, *names[:at][-1:]) for at, name in enumerate(names)]
    links.append(task("stop", names[-1], brief='tool Finish {"summary": "Stop", "blocked": true}'))
    with lab.acpmux() as acpmux:
        peer, repository = acpmux.start(), Repository(acpmux, files)
        board = Board(acpmux, repository, "lead")
        peer.call("_acpmux/cancel", sessionId=board.id, tree=True)
        board.add(links + [task(f"later{number}", "stop") for number in range(tasks - len(links))])
        peer.call("_acpmux/resume", sessionId=board.id, tree=True)
        daemon = peer.call("_acpmux/status")["pid"]
        peer.call("_acpmux/attach", sessionId=board.id, afterSeq=0)
        marks: list[tuple[float, float]] = []
        for _ in names:
            peer.until(lambda: len(_landings(peer)) > len(marks))
            marks.append((processes.cpu_ms(daemon), processes.all_cpu_seconds() * 1000))
        board.wait("needs_person")
        check(repository.top_files(board.branch) == {"lib", *names}, "not all tasks landed")
        landed = [at / 1000 - time.time() + time.monotonic() for at in _landings(peer)]
        prompted = [
            float(peer.call("_acpmux/last", sessionId=f"lead/{name}")["text"].split()[0]) for name in names
        ]
        by_hand = [_by_hand(acpmux, repository, f"hand{number}") for number in range(3)]
    gap = median(after - before for before, after in zip(landed, prompted[1:], strict=False)) * 1000
    return {
        "gap": gap,
        "start": gap - median(each["start"] for each in by_hand),
        "daemon_cpu": (marks[-1][0] - marks[0][0]) / LINKS,
        "cpu": (marks[-1][1] - marks[0][1]) / LINKS,
        "cpu_by_hand": median(each["cpu"] for each in by_hand),
    }


def _landings(peer: Prompter) -> list[int]:
    return [each["at"] for each in peer.heard[EVENT] if each["kind"] == "landed"]


def _by_hand(subject: Subject, repository: Repository, name: str) -> Numbers:
    """The least that one task needs of git and of the agent."""
    cpu, start = processes.all_cpu_seconds(), time.monotonic()
    repository.git("worktree", "add", "-b", name, worktree := subject.folder / name)
    agent = subject.spawn(AGENT_ARGV)
    agent.call("initialize", protocolVersion=1)
    agent.call("session/new", cwd=str(worktree))
    started = time.monotonic()
    repository.commit({name: "ok"}, worktree)
    repository.git("merge", "--no-ff", "--no-edit", name)
    repository.git("worktree", "remove", worktree)
    repository.git("branch", "-d", name)
    return {"start": (started - start) * 1000, "cpu": (processes.all_cpu_seconds() - cpu) * 1000}
