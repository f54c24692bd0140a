"""A private clone from outside its sandbox: its records, the jobs that go in, and the commits that come out.

Nothing here runs git in a clone, or writes into one. What a job answers is checked before git gets it.
"""

import hashlib
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Mapping
from contextlib import suppress
from glob import escape, iglob
from typing import Any

from acpmux_actors.core.vocabulary import Json
from acpmux_actors.host.helpers import decoder, encode
from acpmux_actors.host.sandbox import confining, grants
from acpmux_actors.host.temporary import delete_folder
from acpmux_actors.host.worktrees import branches, locks, making, records, removing
from acpmux_actors.host.worktrees.worktree import Worktree, delete_branch, git_in
from acpmux_actors.protocol.frames import Exited, Spawn
from acpmux_actors.system.clones import clone_around, listing_of, record_of
from acpmux_actors.system.git import HASH, Git, GitError
from acpmux_actors.system.home import Home
from acpmux_actors.system.projects import CloneRecord, read_clone_record

_FETCH = "fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules"
_FETCH_SETTINGS = "protocol.version=2", "protocol.file.allow=always", "fetch.fsckObjects=true"


class SandboxedClone(Worktree):
    @staticmethod
    def holding(home: Home, directory: str, env: Mapping[str, str]) -> "SandboxedClone | None":
        top = clone_around(directory)
        return SandboxedClone(home, os.path.basename(top), env) if top else None

    @staticmethod
    def of(worktree: Worktree) -> "SandboxedClone | None":
        clone = SandboxedClone(worktree.home, worktree.branch, worktree.env)
        return clone if clone.is_recorded else None

    @property
    def is_recorded(self) -> bool:
        return os.path.exists(record_of(self.path))

    @property
    def about(self) -> CloneRecord:
        if not (record := read_clone_record(self.path)):
            raise GitError(f"{self.path} is not a worktree of this home's any more")
        return record

    @property
    def _lender(self) -> Git:
        return Git(self.about.repository, self.env)

    @property
    def _refs(self) -> tuple[str, str]:
        """They keep from `git gc` what it borrows: its start, and its branch as last fetched."""
        return f"refs/acpmux/base/{self.branch}", f"refs/acpmux/fetched/{self.branch}"

    def reserve(self, record: CloneRecord, start: str, has_new_branch: bool) -> None:
        """Gives it an empty folder, and a place in the repository."""
        if self.has_files():
            raise GitError(f"{self.path} is in the way of a new worktree; move or delete it")
        self.mark_unused(record.repository, has_new_branch)
        records.save(record_of(self.path), record)
        os.makedirs(os.path.dirname(listing := listing_of(self.path, record.repository)), exist_ok=True)
        records.write(listing, self.path)
        for ref in (*self._refs, *[self.ref] * has_new_branch):
            locks.clear(f"{record.repository}/{ref}")
            self._lender("update-ref", ref, start)
        os.makedirs(self.path, exist_ok=True)

    def run(self, body: Json, writable: Iterable[str] = ()) -> Any:
        """Has a job done in its sandbox, and fetches its branch back. Returns the job's result."""
        result, tip = self.ask(body, list(writable))
        if tip:
            self._follow(tip)
        return result

    def ask(self, body: Json, writable: list[str]) -> tuple[Any, str]:
        if not os.path.isdir(self.path):
            raise GitError(f"{self.path} is not a git worktree any more")
        os.makedirs(self.readable, mode=0o700, exist_ok=True)
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as temporary:
            module = "acpmux_actors.host.jobs.confined"
            argv, own = confining.confined(
                self.home,
                [*map(os.path.realpath, (self.path, self.readable, temporary)), *writable],
                [sys.executable, "-P", "-m", module, self.home.path, self.branch],
                os.environ | {"TMPDIR": temporary},
            )
            env = dict(self.env) if writable else {**self.env, "TMPDIR": temporary}
            ran = subprocess.run(argv, input=encode((body, env)), capture_output=True, cwd="/", env=own)
        said = ran.stderr.decode(errors="replace")
        if refusal := confining.refusal(ran.returncode, said):
            raise refusal
        try:
            (answers := decoder()).feed(ran.stdout)
            result, tip, error = next(answers)
        except (StopIteration, ValueError, TypeError):
            raise GitError(f"a job in {self.path} ended with code {ran.returncode}: {said[-2000:]}") from None
        if error:
            raise GitError(error)
        return result, tip

    def fetch(self, commit: str) -> None:
        """The git that reads the clone runs in a sandbox that can write nothing."""
        if not HASH.fullmatch(commit):
            raise GitError(f"{self.path} gave {commit[:80]!r} as a commit")
        lender = self._lender
        argv, env = confining.confined(self.home, [], ["git", "upload-pack"], lender.env)
        arguments = *_FETCH, f"--upload-pack={shlex.join(argv)}", f"{self.path}/.git", commit
        lender.run(arguments, variables=env, settings=_FETCH_SETTINGS)
        _fetch_large_files(f"{self.path}/.git/lfs/objects", f"{lender.folder}/lfs/objects")

    def _follow(self, tip: str) -> None:
        """A branch that the person has checked out, or has moved, stays as it is."""
        lender, fetched = self._lender, self._refs[1]
        if tip == (last := lender.commit_of(fetched)) == lender.commit_of(self.ref):
            return
        self.fetch(tip)
        with locks.taking_turns(lender.folder):
            commit, checkout = branches.find(lender, self.branch)
            locks.clear(f"{lender.folder}/{self.ref}", f"{lender.folder}/{fetched}")
            if not checkout and (commit in ("", last) or lender.is_ancestor(commit, tip)):
                lender("update-ref", "-m", "acpmux: fetch", self.ref, tip, commit)
            if not checkout or commit != last:  # or else it is still ours to move, once it is free
                lender("update-ref", "--create-reflog", fetched, tip)
        if parent := self.about.parent:  # whose agent may be about to merge this branch
            with suppress(GitError):
                SandboxedClone(self.home, parent, self.env).ask({"type": "Mirror"}, [])

    def remove(self, force: bool = False, by_content: bool = True) -> str:
        """Returns why it stays, if it does."""
        self.tidy()
        if self.is_recorded and not force:
            found, tip = self.ask({"type": "FindWork"}, [])
            if tip:
                self._follow(tip)
            if found["head"] not in ("", tip):
                self.fetch(found["head"])
            lender = self._lender
            with locks.taking_turns(lender.folder):
                tips = found["head"], tip, lender.commit_of(self.ref)
                if reason := removing.why_kept(lender, self.branch, tips, found["work"], by_content):
                    return reason
                self.set_aside()
                delete_branch(lender, self.branch)
        self.destroy()
        return ""

    def destroy(self) -> None:
        if os.path.isdir(self.path):
            self.set_aside()
        self.tidy()

    def tidy(self) -> None:
        """Ends a removal or a making that was cut short. One that was deleted by hand leaves its branch."""
        if not self.is_recorded:
            return
        marker = records.text(self._marker)
        with_branch = marker.startswith("new") or (not marker and os.path.lexists(self._aside))
        if marker:
            delete_folder(self.path)
        if os.path.lexists(self.path):
            return
        if os.path.isdir(repository := self.about.repository):
            with locks.taking_turns(repository):
                delete_branch(self._lender, self.branch if with_branch else None, *self._refs)
            records.delete(listing_of(self.path, repository))
        for folder in (self._aside, self.readable):
            delete_folder(folder)
        if not os.path.lexists(self._aside):
            records.delete(record_of(self.path), self._marker)


def prepare(home: Home, spawn: Spawn, env: Mapping[str, str], writable: list[str]) -> Json:
    """Makes a session's clone, from the person's checkout or from another clone."""
    clone = SandboxedClone(home, spawn.branch or "", env)
    parent = SandboxedClone.holding(home, spawn.cwd, env)
    if parent:
        top, record = parent.path, parent.about._replace(parent=parent.branch)
    else:
        top, record = (source := persons_git(spawn.cwd, env, writable)).folder, record_for(source)
    below = os.path.relpath(spawn.cwd, top)
    cwd, start = os.path.normpath(f"{clone.path}/{below}"), None
    if spawn.replaces:
        clone.make_way()
    clone.tidy()
    if not clone.is_recorded:
        lender = Git(record.repository, env)
        kept = lender.commit_of(clone.ref)
        if parent:
            found = parent.ask({"type": "FindStart", "frame": spawn, "has_branch": bool(kept)}, [])[0]
            if "refused" in found:
                return dict(found)
            parent.fetch(start := found["start"])
        elif isinstance(start := making.find_start(source, spawn, bool(kept)), Exited):
            return {"refused": start}
        clone.reserve(record, start := kept or start, has_new_branch=not kept)
    made = clone.run({"type": "Fill", "frame": spawn, "source": top, "start": start, "cwd": cwd}, writable)
    return dict(made, cwd=cwd, source=os.path.normpath(f"{record.checkout}/{below}"))


def check(clone: SandboxedClone, job: Json, writable: list[str]) -> Any:
    clone.tidy()
    if not clone.is_recorded:
        clone.reserve(record_for(persons_git(job["checkout"], clone.env, writable)), job["commit"], False)
        clone.mark_used()
    return clone.run(job, writable)


def persons_git(directory: str, env: Mapping[str, str], writable: list[str]) -> Git:
    """Of a checkout that no sandboxed agent can have changed."""
    grants.require_outside(writable, directory, "where acpmux runs git")
    git = git_in(directory, env)
    for name in ("", "config", "hooks", "objects", "refs"):
        grants.require_outside(writable, os.path.join(git.repository(), name), "a part of the repository")
    return git


def record_for(source: Git) -> CloneRecord:
    return CloneRecord(source.repository(), source.folder)


def _fetch_large_files(source: str, target: str) -> None:
    """Git LFS keeps them beside the objects, each under its hash."""
    for path in iglob(f"{escape(source)}/??/??/{'?' * 64}"):
        name = os.path.basename(path)
        to = f"{target}/{name[:2]}/{name[2:4]}/{name}"
        if re.fullmatch("[0-9a-f]+", name) and os.path.isfile(path) and not os.path.exists(to):
            os.makedirs(os.path.dirname(to), exist_ok=True)
            with open(shutil.copyfile(path, copy := f"{to}.{os.getpid()}"), "rb") as file:
                is_whole = hashlib.file_digest(file, "sha256").hexdigest() == name
            if is_whole:
                os.replace(copy, to)
            records.delete(copy)
