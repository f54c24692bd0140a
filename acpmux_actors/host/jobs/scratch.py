"""The worktree in which checks run. It holds one commit and what the setup made, and nothing else."""

import os
import shutil
from collections.abc import Iterator

from msgspec import Struct

from acpmux_actors.host.temporary import delete_folder
from acpmux_actors.host.worktrees import bytecode, locks, making, records, submodules, untracked
from acpmux_actors.host.worktrees.worktree import Worktree
from acpmux_actors.protocol.jobs import Check
from acpmux_actors.system.git import Git, GitError

_RECORD = "acpmux-scratch.json"
_DELETES = "acpmux-deletes.json"  # the tracked files that the check itself deletes
_REMEMBERS_RESULTS = ".pytest_cache"  # from which `--last-failed` would choose the tests
_PRISTINE = "acpmux-given"  # a copy of each file that it was given, since a check may change them


class _SetUp(Struct):
    command: list[str] | None
    folders: list[str]  # the untracked ones that it had after the setup
    caches: list[str]


def prepare(scratch: Worktree, source: Git, job: Check) -> None:
    scratch.discard_if_unused()
    made = records.load(scratch.record(_RECORD), _SetUp) if scratch.exists() else None
    if (
        made
        and made.command == job.setup
        and all(os.path.lexists(f"{scratch.path}/{each}") for each in made.caches)
    ):
        try:
            return _restore(scratch, source, job.commit, made)
        except (GitError, OSError):
            pass  # a check has broken it
    scratch.destroy()
    making.create(scratch, source, job.commit, [], is_scratch=True)
    making.set_up(scratch, source, job.setup, job.timeout_ms / 1000)
    made = _SetUp(job.setup, [], [])
    for name in _untracked(scratch.git):
        path = f"{scratch.path}/{name}"
        if not untracked.is_cache(path):
            made.folders += [name] if untracked.is_folder(path) else []
        elif os.path.basename(name) not in ("__pycache__", _REMEMBERS_RESULTS):
            made.caches.append(name)
    for name in scratch.origin.given:
        _copy(f"{scratch.path}/{name}", f"{scratch.record(_PRISTINE)}/{name}")
    records.save(scratch.record(_RECORD), made)
    _restore(scratch, source, job.commit, made)  # the setup may have edited tracked files
    return scratch.mark_used()


def has_lost_files(scratch: Worktree) -> bool:
    """Then the run says nothing about the commit, unless a second shows that the check deletes them."""
    lost = _lost_files(scratch)
    return bool(lost and lost - (records.load(scratch.record(_DELETES), set[str]) or set()))


def accept_lost_files(scratch: Worktree) -> None:
    if lost := _lost_files(scratch):
        records.save(scratch.record(_DELETES), lost)


def _lost_files(scratch: Worktree) -> set[str]:
    try:
        return set(scratch.git.entries("ls-files", "--deleted"))
    except GitError:  # a check has broken it, so it is made again for the next
        return set()


def _restore(scratch: Worktree, source: Git, commit: str, made: _SetUp) -> None:
    git, origin = source.at(scratch.path), scratch.origin
    scratch.git = git
    locks.clear(scratch.record("index"), scratch.record("HEAD"))
    bytecode.forget(git, git.differences("diff-index", commit))
    git("read-tree", "--reset", "-u", commit)
    git("update-ref", "--no-deref", "HEAD", commit)
    if os.path.exists(f"{scratch.path}/.gitmodules"):
        submodules.populate(source, git)
    kept, left = set(made.folders), list(_untracked(git))
    for name in reversed(left):  # each folder after its files
        path = f"{scratch.path}/{name}"
        if os.path.basename(name) == _REMEMBERS_RESULTS:
            delete_folder(path)
        elif untracked.is_cache(path) or (name in kept and untracked.is_folder(path)):
            continue
        elif untracked.is_folder(path):
            if set(os.listdir(path)) <= {"__pycache__"}:  # Python would import even that, as a package
                delete_folder(path)
        elif origin.given.get(name) != untracked.fingerprint(git, name):
            bytecode.forget(git, [name])
            os.unlink(path)
    missing = [name for name in origin.given if not os.path.lexists(f"{scratch.path}/{name}")]
    for name in made.folders:
        if not os.path.lexists(f"{scratch.path}/{name}"):
            os.makedirs(f"{scratch.path}/{name}")
    for name in missing:
        _copy(f"{scratch.record(_PRISTINE)}/{name}", f"{scratch.path}/{name}")
        origin.given[name] = untracked.fingerprint(git, name)
    if missing:
        scratch.save(origin)


def _untracked(git: Git) -> Iterator[str]:
    """Files and folders, in submodules too, each folder before what it holds. Caches are not entered."""
    pending = [entry.rstrip("/") for entry in untracked.entries(git)]
    while pending:
        yield (name := pending.pop())
        if untracked.is_folder(path := f"{git.folder}/{name}") and not untracked.is_cache(path):
            pending += (f"{name}/{each}" for each in os.listdir(path))
    if os.path.exists(f"{git.folder}/.gitmodules"):
        for path, inner in submodules.populated(git).items():
            yield from (f"{path}/{name}" for name in _untracked(inner))


def _copy(file: str, to: str) -> None:
    os.makedirs(os.path.dirname(to), exist_ok=True)
    shutil.copy2(file, to, follow_symlinks=False)
