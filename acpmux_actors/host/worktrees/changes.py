"""A checkout's uncommitted changes as one commit, made without touching the checkout."""

import shutil
import tempfile
from contextlib import suppress

from acpmux_actors.host.worktrees import submodules
from acpmux_actors.system.git import SUBMODULE, Git

_EMAIL = "snapshot@acpmux.invalid"
_IDENTITY = {
    f"GIT_{role}_{part}": value
    for role in ("AUTHOR", "COMMITTER")
    for part, value in (("NAME", "acpmux"), ("EMAIL", _EMAIL))
}
_MESSAGE = "Include the checkout's uncommitted changes"


def snapshot(git: Git) -> str:
    """A commit on top of HEAD with the files as they are, less the ignored; or HEAD, if that has them."""
    with tempfile.TemporaryDirectory() as folder:
        aside = {"GIT_INDEX_FILE": f"{folder}/index"}
        with suppress(FileNotFoundError):  # the copy keeps its time, by which git tells what to read again
            shutil.copy2(f"{git.git_dir()}/index", folder)
        git("add", "--update", **aside)
        git.stage_files(git.untracked(), **aside)
        for path, inner in submodules.populated(git).items():
            git("update-index", "--add", "--cacheinfo", SUBMODULE, snapshot(inner), path, **aside)
        tree = git("write-tree", **aside)
    head, committed = git("rev-parse", "HEAD", "HEAD^{tree}").split()
    if tree == committed:
        return head
    return git.commit(tree, [head], _MESSAGE, **_IDENTITY)


def commits(git: Git, *revisions: str) -> list[str]:
    """Those of a range that are somebody's work, as no snapshot is."""
    log = git("log", "--format=%H %ce", *revisions, "--")
    return [line.split()[0] for line in log.splitlines() if not line.endswith(f" {_EMAIL}")]


def is_snapshot(git: Git, commit: str) -> bool:
    return not commits(git, "--max-count=1", commit)
