"""Compare. It uses git's plumbing, which runs no diff driver, textconv or pager that a repository names."""

import os
import tempfile
from collections.abc import Iterable, Mapping
from contextlib import suppress

from acpmux_actors.core.work import DiffSize
from acpmux_actors.host.worktrees import records, status
from acpmux_actors.host.worktrees.status import Litter
from acpmux_actors.host.worktrees.worktree import LAST_TIP, Worktree, git_in
from acpmux_actors.protocol.jobs import MOST_DIFF_FILES, PATCH_BYTES, Compare, Compared, FileDiff
from acpmux_actors.system.git import Git, GitError
from acpmux_actors.system.home import Home

_DIFF = "diff-tree", "-r", "--no-ext-diff", "--no-textconv", "--ignore-submodules=none"


def files_between(git: Git, *arguments: str, **variables: str) -> list[FileDiff]:
    """The arguments are diff-tree's."""
    fields, found = iter(git.entries(*_DIFF, "--numstat", *arguments, **variables)), []
    for row in fields:
        added, removed, path = row.split("\t", 2)
        old_path, path = (None, path) if path else (next(fields), next(fields))
        found.append(
            FileDiff(path, old_path, int(added.strip("-") or 0), int(removed.strip("-") or 0), added == "-")
        )
    return found


def paths_of(files: list[FileDiff]) -> list[str]:
    """Both names of one that was renamed."""
    return sorted(path for each in files for path in (each.old_path, each.path) if path)


def size_of(files: list[FileDiff]) -> DiffSize:
    return DiffSize(len(files), sum(each.added for each in files), sum(each.removed for each in files))


def of_ranges(job: Compare, env: Mapping[str, str]) -> list[Compared]:
    if not job.ranges:
        return []
    git, parts, room = git_in(job.checkout, env), [], PATCH_BYTES
    for old, new in job.ranges:
        if not git.commit_of(new):
            raise GitError(f"the repository at {git.folder} no longer has the commit {new}")
        parts.append(_compare(git, old, new, job, room))
        room = max(0, room - len(parts[-1].patch))
    return parts


def of_directory(home: Home, job: Compare, env: Mapping[str, str]) -> Compared:
    """It shows what a Finish would commit. The index and the objects for that are temporary."""
    worktree = Worktree.around(home, job.directory, env)
    git = worktree.git if worktree else git_in(job.directory, env)
    now = status.read(git, Litter(git, worktree.origin.given if worktree else {}))
    with tempfile.TemporaryDirectory() as folder:
        os.makedirs(f"{folder}/objects/info")
        records.write(f"{folder}/objects/info/alternates", f"{git.repository()}/objects")
        aside = {"GIT_INDEX_FILE": f"{folder}/index", "GIT_OBJECT_DIRECTORY": f"{folder}/objects"}
        git("read-tree", "--no-sparse-checkout", now.head or "--empty", **aside)
        git.stage_files(now.work, **aside)
        start = _parting(git, worktree, now.head, job.base) or git.empty_tree()
        found = _compare(git, start, git("write-tree", **aside), job, PATCH_BYTES, **aside)
    folders = [
        *(each for each in now.work if each.endswith("/")),
        *(f"{each}/" for each in now.edited_submodules),
    ]
    wanted = tuple(f"{each.rstrip('/')}/" for each in job.paths)
    # Git does not compare what is in another repository, so that is only named.
    files = found.files + [
        FileDiff(each, None, 0, 0, False) for each in folders if each.startswith(wanted or "")
    ]
    return Compared(size_of(files), files, found.patch, found.is_cut)


def of_branch(deleted: Worktree, job: Compare) -> Compared:
    git = git_in(job.checkout, deleted.env) if job.checkout else None
    if not (git and (head := git.commit_of(deleted.ref))):
        raise GitError(f"{deleted.path} is not a git worktree any more")
    return _compare(git, git.merge_base(head, job.base or head) or git.empty_tree(), head, job, PATCH_BYTES)


def _parting(git: Git, worktree: Worktree | None, head: str, base: str) -> str:
    """What the worktree has merged from the result branch, or is merging, is others' work."""
    with suppress(GitError):  # a time in a reflog that is empty
        if head and (base := git.commit_of(base)):
            if merging := status.merging_in(git.git_dir()):
                return git.merge_base(base, head, *merging)
            return git.merge_base(
                head, base, *records.text(worktree.record(LAST_TIP)).split() if worktree else ()
            )
    return head


def _compare(git: Git, old: str, new: str, job: Compare, room: int, **variables: str) -> Compared:
    arguments, patch = ("--find-renames", old, new, "--", *job.paths), b""
    variables["GIT_LITERAL_PATHSPECS"] = "1"
    files = files_between(git, *arguments, **variables)
    if job.with_patch and files:
        with tempfile.NamedTemporaryFile() as file:  # so that a huge one is never in memory
            options = "--patch", f"--output={file.name}"
            git.run((*_DIFF, *options, *arguments), variables=variables, settings=["core.quotePath=false"])
            patch = file.read(room + 1)
    return Compared(size_of(files), files, patch.decode(errors="replace"), len(patch) > room)


def joined(parts: Iterable[Compared]) -> Compared:
    """The patches follow each other, and a file that several change is listed once."""
    files: dict[str, FileDiff] = {}
    patch, is_cut = b"", False
    for part in parts:
        for each in part.files:
            if first := files.pop(each.old_path or each.path, None):
                lines = first.added + each.added, first.removed + each.removed
                each = FileDiff(
                    each.path, first.old_path or each.old_path, *lines, first.binary or each.binary
                )
            files[each.path] = each
        patch += b"" if is_cut else part.patch.encode()
        is_cut = is_cut or part.is_cut or len(patch) > PATCH_BYTES
    patch = patch[: patch.rfind(b"\n", 0, PATCH_BYTES) + 1]
    listed = [files[path] for path in sorted(files)]
    return Compared(size_of(listed), listed[:MOST_DIFF_FILES], patch.decode(), is_cut)
