"""Check: running the person's command on one commit, and keeping what it showed."""

import os
from collections import deque
from typing import BinaryIO

from acpmux_actors.core.checks import Tests
from acpmux_actors.core.limits import MIB
from acpmux_actors.core.masking import Masker
from acpmux_actors.host.jobs import junit, scratch
from acpmux_actors.host.jobs.named_files import NamedFiles
from acpmux_actors.host.temporary import delete_folder
from acpmux_actors.host.worktrees import commands, imports, making, records
from acpmux_actors.host.worktrees.output import MaskedOutput
from acpmux_actors.host.worktrees.worktree import Worktree
from acpmux_actors.protocol.jobs import MOST_FILES, Check, Checked
from acpmux_actors.system.git import Git, GitError

HALF_LOG_BYTES = 4 * MIB
KEPT_LOGS = 30


class _BoundedLog:
    """Writes the start of the output as it comes, and its end when it is over."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._room = HALF_LOG_BYTES
        self._end: deque[bytes] = deque()
        self._end_bytes = 0
        self._left_out = 0

    def write(self, text: str) -> None:
        data = text.encode()
        start, rest = data[: self._room], data[self._room :]
        self._room -= self._file.write(start)
        if rest:
            self._end.append(rest)
            self._end_bytes += len(rest)
        while self._end and self._end_bytes - len(self._end[0]) >= HALF_LOG_BYTES:
            self._end_bytes -= len(self._end[0])
            self._left_out += len(self._end.popleft())

    def finish(self) -> None:
        if self._left_out:
            self._file.write(f"\n[{self._left_out:,} bytes are left out here]\n".encode())
        self._file.writelines(self._end)


def run(worktree: Worktree, source: Git, job: Check) -> Checked:
    if not source.commit_of(job.commit):
        raise GitError(f"the repository at {source.folder} has no commit {job.commit}")
    checked = _run_once(worktree, source, job)
    if checked.code is not None and scratch.has_lost_files(worktree):
        checked = _run_once(worktree, source, job)
        scratch.accept_lost_files(worktree)
    return checked


def _run_once(worktree: Worktree, source: Git, job: Check) -> Checked:
    scratch.prepare(worktree, source, job)
    os.makedirs(cwd := making.same_directory(worktree, source, job.checkout), exist_ok=True)
    delete_folder(reports := f"{worktree.readable}/report")
    os.makedirs(reports, mode=0o700)
    report, log_path = f"{reports}/{os.urandom(4).hex()}.xml", f"{worktree.readable}/check-{job.number}.log"
    env = source.env | imports.environment(worktree, cwd, job.command)
    env |= {"ACPMUX_JUNIT": report, "ACPMUX_SOURCE": source.folder}
    named = NamedFiles(job.files)
    with open(log_path, "wb", buffering=0) as file:
        log = _BoundedLog(file)

        def keep(text: str) -> None:
            log.write(text)
            named.read(text)

        output = MaskedOutput(env, keep)
        code = commands.run(["/bin/sh", "-c", job.command], cwd, env, output.write, job.timeout_ms / 1000)
        end = output.finish()
        log.finish()
    tests, note = _read_report(report, Masker(env)) if code is not None else (None, "")
    delete_folder(reports)  # it is not masked
    _delete_old_logs(worktree.readable)
    files = named.found(source, job.commit, worktree.path, cwd)[:MOST_FILES]
    return Checked(code, end, log_path, tests, files, source.tree_of(job.commit), note)


def _read_report(path: str, masker: Masker) -> tuple[Tests | None, str]:
    if not os.path.lexists(path):
        return None, ""
    try:
        return junit.read(path, masker.text), ""
    except junit.UnusableReport as error:
        return None, f"The report in $ACPMUX_JUNIT is not used: {error}."


def _delete_old_logs(folder: str) -> None:
    logs = sorted(os.scandir(folder), key=lambda entry: entry.stat().st_mtime_ns)
    records.delete(*[entry.path for entry in logs if entry.name.endswith(".log")][:-KEPT_LOGS])
