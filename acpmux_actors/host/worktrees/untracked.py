"""The files that git does not carry: those that a worktree is given, and those that it holds."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from fnmatch import fnmatchcase

from acpmux_actors.host.worktrees import records, submodules
from acpmux_actors.system.git import Git
from acpmux_actors.system.projects import is_inside, upward

_INCLUDE = ".worktreeinclude"
_AGENTS_FILES = (
    *(".acpmux.json", _INCLUDE, ".agents", "AGENTS.md", "AGENTS.override.md", ".codex"),
    *(".claude", ".mcp.json", "CLAUDE.md", "CLAUDE.local.md"),
    *(".gemini", ".geminiignore", "GEMINI.md", ".opencode", "opencode.json", "opencode.jsonc"),
)
_RULES_ABOVE = ("CLAUDE.md", "CLAUDE.local.md", ".claude/CLAUDE.md")
_COPIED_RULES = ".claude/rules/from-above"
_CACHE_NAME = re.compile(r"__pycache__|node_modules|.+\.egg-info")
_CACHE_SIGNS = ("CACHEDIR.TAG", "pyvenv.cfg", "conda-meta")
_FEW = 5


def files(git: Git) -> Iterator[str]:
    """Every untracked file, ignored or not, in submodules too, but for those in rebuildable caches."""
    for entry in entries(git):
        yield from files_below(git.folder, entry)
    for path in git.submodules():
        if os.path.exists(os.path.join(git.folder, path, ".git")):
            yield from (f"{path}/{name}" for name in files(git.at(path)))
        else:  # git does not look into it
            yield from files_below(git.folder, path)


def is_cache(path: str) -> bool:
    """Whether a folder can be built again."""
    return bool(_CACHE_NAME.fullmatch(os.path.basename(path))) or any(
        os.path.lexists(f"{path}/{sign}") for sign in _CACHE_SIGNS
    )


def is_folder(path: str) -> bool:
    return os.path.isdir(path) and not os.path.islink(path)


def fingerprint(git: Git, name: str) -> list[int]:
    """Empty if there is no such file."""
    try:
        status = os.lstat(os.path.join(git.folder, name))
    except (FileNotFoundError, NotADirectoryError):
        return []
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns]


def first_few(names: list[str]) -> str:
    return ", ".join(names[:_FEW]) + (f" and {len(names) - _FEW} more" if len(names) > _FEW else "")


def copy_wanted(source: Git, target: Git, project_files: list[str]) -> list[str]:
    """Copies agents' settings, git's hooks, and the ignored files that .worktreeinclude names.

    Returns the files that are not ignored, and that the target still lacks.
    """
    visible = source.untracked()
    names = {*_AGENTS_FILES, *(pattern.partition("/")[0] for pattern in project_files)}
    wanted = {
        name
        for entry in {*entries(source), *visible}
        if any(fnmatchcase(part, pattern) for part in entry.split("/") for pattern in names)
        for name in files_below(source.folder, entry, with_checkouts=False)
    }
    wanted.update(_hooks(source))
    inner = submodules.populated(target)
    if os.path.isfile(include := os.path.join(source.folder, _INCLUDE)):
        named = source.entries("ls-files", "--others", "--ignored", f"--exclude-from={_INCLUDE}")
        wanted |= set(named) - set(visible)
        wanted.update(_named_in(include, list(_ignored_in_submodules(source, target)), source))
    for name in wanted:
        copy(source.folder, target.folder, name)
    for path in inner:
        copy_wanted(source.at(path), inner[path], project_files)
    return [name for name in visible if not os.path.lexists(os.path.join(target.folder, name))]


def _hooks(git: Git) -> list[str]:
    """Git looks for a relative `core.hooksPath` in each checkout, and silently runs none if it is missing."""
    *theirs, _ours = git.entries("config", "--path", "--get-all", "core.hooksPath")
    folder = os.path.normpath(theirs[-1] if theirs else "")
    if folder.partition("/")[0] in ("", ".", ".."):
        return []
    return git.entries("ls-files", "--others", "--", f":(literal){folder}")


def _ignored_in_submodules(source: Git, target: Git) -> Iterator[str]:
    for path, inner in submodules.populated(target).items():
        original = source.at(path)
        ignored = original.entries("ls-files", "--others", "--ignored", "--exclude-standard")
        yield from (f"{path}/{name}" for name in (*ignored, *_ignored_in_submodules(original, inner)))


def _named_in(patterns: str, names: list[str], git: Git) -> list[str]:
    """Git matches no pattern inside a submodule, so an empty repository does the matching."""
    if not names:
        return []
    with tempfile.TemporaryDirectory() as folder:
        Git(folder, git.env, pinned=False)("init", "--quiet", "--template=")
        arguments, listed = ("check-ignore", "-z", "--stdin"), "".join(f"./{name}\0" for name in names)
        found = git.at(folder).run(
            arguments, listed, settings=[f"core.excludesFile={patterns}"], codes=(0, 1)
        )
    return [name.removeprefix("./") for name in found[1].split("\0")[:-1]]


def copy_rules_from_above(source: Git, target: Git) -> None:
    """Claude Code reads its rules in every folder above a checkout, and a worktree lies elsewhere."""
    folders = [each for each in upward(os.path.dirname(source.folder)) if not is_inside(target.folder, each)]
    found = [f"{folder}/{name}" for folder in reversed(folders) for name in _RULES_ABOVE]
    place = os.path.join(os.path.realpath(target.folder), _COPIED_RULES)
    is_free = place == os.path.realpath(place) and not os.path.exists(place)  # no link leads it elsewhere
    if is_free and (found := list(filter(os.path.isfile, found))):
        os.makedirs(place)
        records.write(f"{place}/.gitignore", "*\n")
        for number, path in enumerate(found):
            shutil.copyfile(path, f"{place}/{number:02}.md")


def entries(git: Git) -> list[str]:
    """A folder stands for its files if none is tracked."""
    return git.entries("ls-files", "--others", "--directory")


def files_below(top: str, entry: str, with_checkouts: bool = True) -> Iterator[str]:
    pending = [entry.rstrip("/")]
    while pending:
        path = os.path.join(top, name := pending.pop())
        if is_cache(path):
            continue
        if is_folder(path):
            inside = os.listdir(path)
            if with_checkouts or ".git" not in inside:
                pending += (f"{name}/{each}" for each in inside)
        elif os.path.islink(path) or os.path.isfile(path):
            yield name


def copy(source: str, target: str, name: str) -> None:
    file, to = os.path.join(source, name), os.path.join(target, name)
    is_free = not os.path.lexists(to) and is_inside(os.path.realpath(to), os.path.realpath(target))
    if is_free and (os.path.islink(file) or os.path.isfile(file)):
        os.makedirs(os.path.dirname(to), exist_ok=True)
        if os.path.islink(file):
            real, link = os.path.realpath(file), os.readlink(file)
            if not is_inside(real, source):
                link = real
            elif os.path.isabs(link):  # it must lead to the copy's own file
                link = os.path.relpath(real, os.path.dirname(file))
            os.symlink(link, to)
        else:
            shutil.copy2(file, to)
