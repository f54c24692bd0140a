"""Making a worktree that is a working copy of the project, as its source is."""

import os
import shlex
import shutil
from collections.abc import Mapping
from typing import NamedTuple

from acpmux_actors.host import trust
from acpmux_actors.host.worktrees import changes, commands, hidden, imports, submodules, untracked
from acpmux_actors.host.worktrees.output import MaskedOutput
from acpmux_actors.host.worktrees.status import Litter
from acpmux_actors.host.worktrees.worktree import OPEN_CONFLICT, Origin, Worktree, git_in, require_identity
from acpmux_actors.protocol.frames import Exited, Spawn
from acpmux_actors.system.git import Git, GitError
from acpmux_actors.system.home import Home
from acpmux_actors.system.projects import project_of

NAMED_FILES = 100
_GITS_VARIABLES = ("PATH", "HOME", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_NOSYSTEM")


class Prepared(NamedTuple):
    cwd: str
    env: dict[str, str]  # to lay over the agent's
    left_out: list[str] | None
    commit: str


def prepare(home: Home, spawn: Spawn, env: Mapping[str, str]) -> Prepared | Exited:
    worktree, source = Worktree(home, spawn.branch or "", env), git_in(spawn.cwd, env)
    cwd = same_directory(worktree, source, spawn.cwd)
    if spawn.replaces:
        worktree.make_way()
    worktree.discard_if_unused()
    worktree.finish_removal()
    start = None
    if not worktree.exists():
        has_branch = bool(source.commit_of(worktree.ref))
        if isinstance(found := find_start(source, spawn, has_branch), Exited):
            return found
        start = None if has_branch else found
    return fill(worktree, source, spawn, start, cwd)


def find_start(source: Git, spawn: Spawn, has_branch: bool) -> str | Exited:
    """The commit at which a new branch starts."""
    if not (start := source.commit_of(spawn.start or "HEAD")):
        missing = (
            f"no commit {spawn.start}" if spawn.start else "no commits to make a worktree from; commit once"
        )
        raise GitError(f"the repository at {spawn.cwd} has {missing}")
    if spawn.needs_identity:
        require_identity(source)
    if not has_branch and not spawn.start and not source.is_bare():
        if spawn.with_changes and spawn.needs_identity and _has_conflicts(source):  # their markers would land
            raise GitError(f"{source.folder} has conflicts that are not resolved; have them resolved first")
        if spawn.with_changes:
            return changes.snapshot(source)
        if spawn.with_changes is None and (edited := source.edited()):
            detail = f"{source.folder} has uncommitted changes: {untracked.first_few(edited)}"
            return Exited(spawn.stream, "worktree.dirty", detail, 0, source.folder, edited[:NAMED_FILES])
    return start


def _has_conflicts(git: Git) -> bool:
    return os.path.exists(f"{git.git_dir()}/{OPEN_CONFLICT}") or bool(git.entries("ls-files", "--unmerged"))


def fill(worktree: Worktree, source: Git, spawn: Spawn, start: str | None, cwd: str) -> Prepared | Exited:
    left_out: list[str] = []
    if not worktree.exists():
        left_out = create(worktree, source, start, spawn.project_files or [])
        if refusal := trust.refusal(spawn, cwd, worktree.env):
            return refusal
        set_up(worktree, source, spawn.setup)
    os.makedirs(cwd, exist_ok=True)  # git does not carry a directory with no tracked file
    redirected = imports.environment(worktree, cwd)
    return Prepared(cwd, redirected, left_out[:NAMED_FILES] or None, worktree.origin.start)


def same_directory(worktree: Worktree, source: Git, directory: str) -> str:
    """The one in the worktree that corresponds to a directory of its source."""
    return os.path.normpath(f"{worktree.path}/{os.path.relpath(os.path.realpath(directory), source.folder)}")


def create(
    worktree: Worktree, source: Git, start: str | None, project_files: list[str], is_scratch: bool = False
) -> list[str]:
    """With a `start`, the branch is new; a scratch worktree has none. Returns the files that it lacks."""
    if worktree.has_files():
        raise GitError(f"{worktree.path} is in the way of a new worktree; move or delete it")
    worktree.add(source, start, is_scratch)
    parent = Worktree.around(worktree.home, source.folder, source.env)
    checkouts = {source.folder, project_of(source.folder), *(parent.origin.checkouts if parent else ())}
    env = {name: source.env[name] for name in _GITS_VARIABLES if name in source.env}
    start = start or source.commit_of(worktree.ref)
    worktree.save(Origin(source.folder, env, {}, start, sorted(checkouts), is_scratch))
    target = worktree.git = source.at(worktree.path)
    if target("config", "--bool", "--default=false", "extensions.worktreeConfig") == "true":
        # With it, these two settings of the main checkout would hold for the agent's git as well.
        target("config", "--worktree", "core.bare", "false")
        target("config", "--worktree", "core.worktree", worktree.path)
    if os.path.isdir(keys := os.path.join(source.git_dir(), "git-crypt")):  # each checkout has its own
        shutil.copytree(keys, worktree.record("git-crypt"))
    target("reset", "--hard", "--quiet")
    if source.is_bare():
        return []
    submodules.populate(source, target)
    imports.copy_generated_modules(worktree)
    lacking = untracked.copy_wanted(source, target, project_files)
    untracked.copy_rules_from_above(source, target)
    caches = Litter(source, {}).among(lacking, "HEAD")
    return [name for name in lacking if name not in caches]


def set_up(worktree: Worktree, source: Git, setup: list[str] | None, seconds: float | None = None) -> None:
    """Runs the setup, and records what the worktree has been given."""
    git, origin = worktree.git, worktree.origin
    if setup:
        env = source.env | imports.variables(worktree, worktree.path) | {"ACPMUX_SOURCE": source.folder}
        _run_setup(setup, worktree.path, env, seconds)
    # Even with no setup, a file may differ: it was committed before its line endings or its filter were set.
    edited = [] if origin.is_scratch else [*git.edited(), *(hidden.files(git) if setup else ())]
    given = [*untracked.files(git), *edited]
    origin.given = {name: untracked.fingerprint(git, name) for name in given}
    worktree.save(origin)


def _run_setup(setup: list[str], folder: str, env: dict[str, str], seconds: float | None) -> None:
    name, output = f"worktreeSetup (`{shlex.join(setup)}`)", MaskedOutput(env)
    remedy = "fix it, or change it with --setup or in config.json"
    try:
        code = commands.run(setup, folder, env, output.write, seconds)
    except OSError as error:
        raise GitError(f"{name} could not run: {error.strerror}; {remedy}") from None
    if code != 0:
        outcome = f"exited with code {code}" if code else f"did not finish within {seconds:g} seconds"
        raise GitError(f"{name} {outcome}; {remedy}\n{output.finish()}".strip())
