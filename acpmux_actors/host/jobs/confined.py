"""`python -m acpmux_actors.host.jobs.confined HOME CLONE` does one job on a private clone, in its sandbox.

The whole job runs there, not only its git, so no link in the clone can lead a write outside.
"""

import sys
from collections.abc import Mapping

import msgspec

from acpmux_actors.core.vocabulary import Json
from acpmux_actors.host.helpers import decoder, encode
from acpmux_actors.host.jobs import check, diffs, work
from acpmux_actors.host.worktrees import commands, imports, making, removing
from acpmux_actors.host.worktrees.clone import Clone
from acpmux_actors.host.worktrees.worktree import git_in
from acpmux_actors.protocol import jobs
from acpmux_actors.protocol.frames import Exited, Spawn
from acpmux_actors.system.git import Git, GitError
from acpmux_actors.system.home import Home


def _do(clone: Clone, body: Json, env: Mapping[str, str]) -> object:
    match body:
        case {"type": "FindStart", "frame": frame}:
            found = making.find_start(clone.git, Spawn(*frame), body["has_branch"])
            return {"refused": found} if isinstance(found, Exited) else {"start": found}
        case {"type": "Fill", "frame": frame, "source": source, "start": start}:
            made = making.fill(clone, Git(source, env), Spawn(*frame), start, body["cwd"])
            return made._asdict() if isinstance(made, making.Prepared) else {"refused": made}
        case {"type": "FindVariables", "cwd": cwd}:
            return {"env": imports.variables(clone, cwd)}
        case {"type": "Compare"}:
            return diffs.of_directory(clone.home, msgspec.convert(body, jobs.Compare), env)
        case {"type": "FindWork"}:
            return {"head": clone.git.commit_of("HEAD"), "work": removing.work_in(clone) + clone.other_work()}
    if clone.exists():
        clone.mirror_refs()
    if body["type"] == "Mirror":
        return {}
    match job := msgspec.convert(body, jobs.Inspect | jobs.UpdateWorktree | jobs.Check):
        case jobs.Inspect():
            return work.inspect(clone.home, job, env)
        case jobs.UpdateWorktree():
            return work.update(clone, job)
        case _:
            return check.run(clone, git_in(job.checkout, env), job)


def main(home: Home, name: str) -> None:
    Git.is_confined = True
    commands.adopt_orphans()
    (requests := decoder()).feed(sys.stdin.buffer.read())
    body, env = next(requests)
    clone = Clone(home, name, env)
    try:
        result = msgspec.to_builtins(_do(clone, body, env))
        answer = result, clone.git.commit_of(clone.ref) if clone.exists() else "", ""
    except (GitError, OSError) as error:
        answer = None, "", str(error)
    sys.stdout.buffer.write(encode(answer))


if __name__ == "__main__":
    main(Home(sys.argv[1]), sys.argv[2])
