"""Thirty finished changes wait, some of them bad. The check counts its own runs.

The time is from submitting the first change until each has its verdict. The changes' worktrees exist before.
"""

import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from bench.rig import processes
from bench.rig.board import FINISH, Board, Json, task
from bench.rig.checks import check
from bench.rig.lab import Lab, Numbers
from bench.rig.prompter import Prompter
from bench.rig.repository import Repository
from bench.rig.subjects import Subject
from tests.rig.waiting import until

CHANGES = [f"change{number:02}" for number in range(1, 31)]
BAD = {0: [], 1: [18], 3: [5, 18, 27]}
_GREP = {"named": "grep -l", "unnamed": "grep -q"}


def queue(lab: Lab, name: str, bad: int, output: str) -> Numbers:
    texts = {each: "BAD" if number in BAD[bad] else "ok" for number, each in enumerate(CHANGES, 1)}
    return {"acpmux": _acpmux, "mergetrain": _mergetrain}[name](lab, texts, output)


def _check(subject: Subject, output: str) -> str:
    return f"echo run >> {subject.folder}/runs; ! {_GREP[output]} BAD change*"


@contextmanager
def _measuring(subject: Subject) -> Iterator[Numbers]:
    numbers: Numbers = {}
    cpu, start = processes.all_cpu_seconds(), time.monotonic()
    yield numbers
    numbers["seconds"], numbers["cpu"] = time.monotonic() - start, processes.all_cpu_seconds() - cpu
    numbers["runs"] = len((subject.folder / "runs").read_text().split())


def _acpmux(lab: Lab, texts: dict[str, str], output: str) -> Numbers:
    with lab.acpmux() as acpmux:
        peer, repository = acpmux.start(), Repository(acpmux)
        os.mkfifo(gate := acpmux.folder / "gate")  # holds the uncounted run on the starting commit
        command = f"if [ -e {gate} ]; then cat {gate}; rm {gate}; else {_check(acpmux, output)}; fi"
        board = Board(acpmux, repository, "lead", check=command, capacity=len(texts))
        ready = 'tool WaitAgent {"timeout_ms": 0}\nhold'
        board.add([task(name, brief=f"write {name} {text}\n{ready}") for name, text in texts.items()])
        for name in texts:
            until(partial(_has_spoken, peer, f"lead/{name}"))
        with _measuring(acpmux) as numbers:
            for count, name in enumerate(texts, 1):
                peer.post(f"lead/{name}", f"{FINISH}\nrelease", steer=True, attach=False)
                board.until(partial(_has_queued, count))
            gate.write_text("")
            board.until(partial(_has_queued, 0))
        good = {name for name, text in texts.items() if text == "ok"}
        check(repository.top_files(board.branch) == {"lib", *good}, "the wrong changes landed")
    return numbers


def _has_queued(count: int, listing: Json) -> bool:
    return len(listing["queue"]) == count


def _has_spoken(peer: Prompter, session: str) -> bool:
    answer = peer.attempt("_acpmux/events", sessionId=session, kinds=["session_update"])
    return bool(answer.get("result", {}).get("events"))


def _mergetrain(lab: Lab, texts: dict[str, str], output: str) -> Numbers:
    with lab.subject("direct") as subject:
        repository, program = Repository(subject), str(lab.mergetrain)
        gates = [{"name": "check", "run": _check(subject, output)}]
        config = json.dumps({"version": 2, "project": {"name": "bench"}, "gates": gates})
        repository.commit({".mergetrain.yaml": config, ".gitignore": ".mergetrain/\n"})
        repository.git("clone", "--bare", ".", origin := subject.folder / "origin")
        repository.git("remote", "add", "--fetch", "origin", origin)
        for name, text in texts.items():
            repository.git("worktree", "add", "-b", name, worktree := subject.folder / name)
            repository.commit({name: text}, worktree)
        with _measuring(subject) as numbers:
            for name in texts:
                where = ["--branch", name, "--worktree", str(subject.folder / name)]
                subject.run([program, "enqueue", "--task", name, *where], cwd=repository.path)
            subject.run([program, "validate"], status=int("BAD" in texts.values()), cwd=repository.path)
    return numbers
