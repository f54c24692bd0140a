"""A repository with a result branch, on which jobs are done without a host."""

import itertools
import subprocess
from contextlib import suppress
from pathlib import Path
from unittest import mock

from acpmux_actors.host.jobs.dispatch import perform
from acpmux_actors.host.worktrees import making
from acpmux_actors.protocol import jobs
from acpmux_actors.protocol.frames import Spawn
from acpmux_actors.system import git as git_module
from acpmux_actors.system.home import Home
from tests.rig.repos import PLAIN, commit, git, new_repo, write

RESULT = "acpmux/fix"
ENV = PLAIN | {
    f"GIT_{role}_{part}": "me@example.com" for role in ("AUTHOR", "COMMITTER") for part in ("NAME", "EMAIL")
}


class Killed(BaseException):
    pass


def head(folder, name="HEAD"):
    return git(folder, "rev-parse", name).strip()


def tracked(folder, name="HEAD"):
    return git(folder, "ls-tree", "-r", "--name-only", name).split()


def git_may_fail(folder, *arguments):
    with suppress(subprocess.CalledProcessError):
        git(folder, *arguments)


class Project:
    def __init__(self, folder):
        self.home = Home(folder / "home")
        self.env = ENV | {"HOME": str(folder)}
        self.repo = new_repo(folder / "repo", {"a": "a\n", "b": "b\n", ".gitignore": "*.log\n.env\n"})
        self.checkout = str(self.repo)
        self._numbers = itertools.count(1)

    def do(self, job, in_use=()):
        return perform(self.home, job, self.env, in_use)

    def is_killed_in(self, job, calls):
        """Cuts a job short as it starts one more git, leaving the locks that a killed one would."""
        start, left = git_module.start_program, iter(range(calls))

        def starting(argv, *rest, **named):
            if next(left, None) is None:
                if not {"read-tree", "update-index", "update-ref"}.isdisjoint(argv):
                    lock = "HEAD.lock" if "update-ref" in argv else "index.lock"
                    Path(git(argv[2], "rev-parse", "--absolute-git-dir").strip(), lock).touch()
                raise Killed
            return start(argv, *rest, **named)

        with mock.patch.object(git_module, "start_program", starting), suppress(Killed):
            self.do(job)
            return False
        return True

    @property
    def tip(self):
        if not git(self.repo, "branch", "--list", RESULT):
            git(self.repo, "branch", RESULT)
        return head(self.repo, RESULT)

    def spawn(self, name, setup=None, **fields):
        argv = setup and ["sh", "-c", setup]
        spawn = Spawn("s", [], self.checkout, "tree", None, {}, {}, [], f"acpmux-{name}", argv)
        prepared = making.prepare(self.home, spawn._replace(**{"start": self.tip} | fields), self.env)
        Path(self.home.file(f"worktrees/.acpmux-{name}.unused")).unlink(missing_ok=True)
        return prepared

    def worktree(self, name, files=(), **fields):
        write(folder := Path(self.spawn(name, **fields).cwd), dict(files))
        return folder

    def finish(self, folder, **keep):
        return self.do(jobs.Inspect(str(folder), self.tip, "Summary", keep))

    def update(self, folder, merge=False):
        return self.do(jobs.UpdateWorktree(folder.name, self.tip, merge))

    def build(self, *commits):
        return self.do(jobs.Build(self.checkout, RESULT, self.tip, [(each, "Land it") for each in commits]))

    def change(self, files, start=None):
        """A commit on no branch. A file whose text is None is deleted."""
        folder = self.repo.parent / f"change{next(self._numbers)}"
        git(self.repo, "worktree", "add", "-q", "--detach", folder, start or self.tip)
        for name in files:
            git(folder, "rm", "-qrf", "--ignore-unmatch", name)
        write(folder, {name: text for name, text in files.items() if text is not None})
        git(folder, "add", "-Af")
        commit(folder, {})
        made = head(folder)
        git(self.repo, "worktree", "remove", "--force", folder)
        return made

    def land(self, change):
        built = self.build(change if isinstance(change, str) else self.change(change))
        assert self.do(jobs.Move(self.checkout, RESULT, self.tip, built.commit)).branch_at == built.commit
        return built.commit

    def check(self, command, commit=None, setup=None, timeout_ms=20_000, files=()):
        argv, number = setup and ["sh", "-c", setup], next(self._numbers)
        where = self.checkout, "acpmux-check", commit or self.tip
        return self.do(jobs.Check(*where, command, argv, timeout_ms, number, list(files)))
