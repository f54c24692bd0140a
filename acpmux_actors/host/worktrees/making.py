"""Making a worktree that is a working copy of the project, as its source is."""

import os
import shlex
import shutil
import subprocess
import sys

from acpmux_actors.host import trust
from acpmux_actors.host.process_tree import MARK
from acpmux_actors.host.worktrees import changes, submodules, untracked
from acpmux_actors.host.worktrees.worktree import Origin, Worktree, taking_turns
from acpmux_actors.protocol.frames import Exited, Spawn, Started
from acpmux_actors.system.git import Failure, Git
from acpmux_actors.system.projects import checkout_of

NAMED_FILES = 100
_GITS_VARIABLES = ("PATH", "HOME", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_NOSYSTEM")


def prepare(worktree: Worktree, spawn: Spawn) -> Started | Exited:
    """The agent is to run in the directory that corresponds to the spawn's."""
    source = _source(spawn)
    cwd = os.path.normpath(f"{worktree.path}/{os.path.relpath(os.path.realpath(spawn.cwd), source.folder)}")
    worktree.discard_if_unused(source)
    left_out: list[str] = []
    if not worktree.exists():
        has_files = not source.is_bare()
        start = None if worktree.has_branch(source) else "HEAD"
        if start and has_files and spawn.with_changes:
            start = changes.snapshot(source)
        elif start and has_files and spawn.with_changes is None and (edited := source.edited()):
            detail = f"{source.folder} has uncommitted changes: {untracked.first_few(edited)}"
            return Exited(spawn.stream, "worktree.dirty", detail, 0, source.folder, edited[:NAMED_FILES])
        target = _create(worktree, source, start)
        if has_files:
            submodules.populate(source, target)
            left_out = untracked.copy_wanted(source, target, spawn.project_files or [])
        if refusal := trust.refusal(spawn, cwd, spawn.env):
            return refusal
        if spawn.setup:
            _set_up(spawn.setup, worktree.path, source.env | {"ACPMUX_SOURCE": source.folder})
        env = {name: source.env[name] for name in _GITS_VARIABLES if name in source.env}
        given = {name: untracked.fingerprint(target, name) for name in untracked.files(target)}
        Origin(source.folder, env, given).save(target.git_dir())
    os.makedirs(cwd, exist_ok=True)  # git does not carry a directory with no tracked file
    return Started(spawn.stream, 0, cwd, [], left_out[:NAMED_FILES] or None)


def _source(spawn: Spawn) -> Git:
    git = Git(spawn.cwd, spawn.env | {MARK: os.environ[MARK]}, pinned=False)
    try:
        git_dir = git.git_dir()
    except Failure as error:
        raise Failure(
            f"a worktree needs a git repository, and {spawn.cwd} is not in one that git can use ({error}). "
            "HostRun `git init` and commit there, or do without a worktree."
        ) from None
    checkout = checkout_of(spawn.cwd)
    source = git.at(checkout.top if checkout and checkout.git_dir == git_dir else git_dir)
    if not source.succeeds("rev-parse", "--verify", "HEAD"):
        raise Failure(f"the repository at {spawn.cwd} has no commits to make a worktree from; commit once")
    return source


def _create(worktree: Worktree, source: Git, start: str | None) -> Git:
    """With a `start`, the branch is new."""
    if worktree.has_files():
        raise Failure(f"{worktree.path} is in the way of a new worktree; move or delete it")
    repository = source.repository()
    with taking_turns(repository):
        worktree.mark_unused(repository, has_new_branch=bool(start))
        if not start:
            worktree.unregister(source.at(repository), with_branch=False)
        what = ["-b", worktree.branch, worktree.path, start] if start else [worktree.path, worktree.branch]
        source("worktree", "add", "--quiet", "--no-checkout", *what)
    target = source.at(worktree.path)
    if target("config", "--bool", "--default=false", "extensions.worktreeConfig") == "true":
        # With it, these two settings of the main checkout would hold for the agent's git as well.
        target("config", "--worktree", "core.bare", "false")
        target("config", "--worktree", "core.worktree", worktree.path)
    if os.path.isdir(keys := os.path.join(source.git_dir(), "git-crypt")):  # each checkout has its own
        shutil.copytree(keys, os.path.join(target.git_dir(), "git-crypt"))
    target("reset", "--hard", "--quiet")
    return target


def _set_up(setup: list[str], folder: str, env: dict[str, str]) -> None:
    name = f"worktreeSetup (`{shlex.join(setup)}`)"
    try:
        code = subprocess.call(
            setup, stdin=subprocess.DEVNULL, stdout=sys.stderr, cwd=folder, env=env | {"PWD": folder}
        )
    except OSError as error:
        raise Failure(f"{name} could not run: {error.strerror}; fix it in config.json") from None
    if code:
        raise Failure(f"{name} exited with code {code}; fix it, or change it in config.json")
