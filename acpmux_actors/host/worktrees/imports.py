"""Making what runs in a worktree use that worktree's code, where the environment leads to the person's."""

import glob
import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from urllib.parse import unquote, urlsplit

from acpmux_actors.host.worktrees import pythonpath, records, untracked
from acpmux_actors.host.worktrees.worktree import Worktree
from acpmux_actors.system.git import GitError
from acpmux_actors.system.projects import is_inside

_SEARCH_PATH = re.compile(r".*PATH|PERL5?LIB|RUBYLIB|BUNDLE_GEMFILE|GOWORK|VIRTUAL_ENV")
_PYTHON_PROJECT = ("pyproject.toml", "setup.py", "setup.cfg")
_OWN_PYTHON = "--setup 'python3 -m venv .venv && .venv/bin/pip install -e . pytest'"
_BUILDS_ON_IMPORT = re.compile(r"_editable_loader\.py,|\.(so|pyd|dylib),")
_IGNORES_PYTHONPATH = re.compile(r"\bpython[\d.]* +-[a-zA-Z]*[IE]|\bPYTHONPATH=(?!\S*\$\{?PYTHONPATH)(\S*)")


def variables(worktree: Worktree, cwd: str) -> dict[str, str]:
    """Those to lay over the tree's environment."""
    env = worktree.env
    changed = {
        name: moved
        for name, value in env.items()
        if _SEARCH_PATH.fullmatch(name) and (moved := _moved_entries(worktree, name, value)) != value
    }
    if own := _own_environment(worktree, cwd):
        entries = changed.get("PATH", env.get("PATH", os.defpath)).split(os.pathsep)
        entries.insert(int(entries[0] == worktree.home.file("bin")), f"{own}/bin")
        changed |= {"VIRTUAL_ENV": own, "PATH": os.pathsep.join(entries)}
    if worktree.git.entries("ls-files", "--", *(f":(glob)**/{name}" for name in _PYTHON_PROJECT)):
        earlier = changed.get("PYTHONPATH", env.get("PYTHONPATH"))
        changed["PYTHONPATH"] = os.pathsep.join(filter(None, [os.path.dirname(pythonpath.__file__), earlier]))
        changed["ACPMUX_CHECKOUTS"] = "\n".join([os.path.realpath(worktree.path), *_checkouts(worktree)])
    return changed


def environment(worktree: Worktree, cwd: str, command: str = "") -> dict[str, str]:
    """The same for a worktree that is set up. It refuses one whose tests would run the person's code."""
    for link in _links_to_checkout(worktree, cwd):
        raise GitError(
            f"{link} leads to {os.path.realpath(link)}, so tests in the worktree would run the "
            "checkout's code. Give each worktree packages of its own: --setup 'npm ci'"
        )
    changed = variables(worktree, cwd)
    if "ACPMUX_CHECKOUTS" in changed and not _own_environment(worktree, cwd):
        for project, metadata in _editable_installs(worktree):
            if why := _cannot_redirect(worktree, project, metadata, command):
                raise GitError(
                    f"{project} is installed as editable, and {why}, so tests in a worktree would not run "
                    "that worktree's code. Give each one an environment of its own, with all that the tests "
                    f"need: {_OWN_PYTHON}"
                )
    return changed


def copy_generated_modules(worktree: Worktree) -> None:
    """Installing a package may write ignored modules into it, such as `_version.py`."""
    for project, _ in _editable_installs(worktree):
        for checkout, name in _ignored_in_packages(worktree, project, (".py",)):
            untracked.copy(checkout, worktree.path, name)


def _checkouts(worktree: Worktree) -> list[str]:
    """The innermost comes first."""
    origin = worktree.origin
    return sorted(filter(None, origin.checkouts or [origin.source]), key=len, reverse=True)


def _counterpart(worktree: Worktree, path: str) -> str | None:
    real = os.path.realpath(path) if os.path.isabs(path) else ""
    for checkout in _checkouts(worktree):
        is_acpmuxs = is_inside(real, worktree.home.path) and not is_inside(checkout, worktree.home.path)
        if is_inside(real, checkout) and not is_acpmuxs:
            return worktree.path + real.removeprefix(checkout)
    return None


def _moved_entries(worktree: Worktree, name: str, value: str) -> str:
    entries = []
    for entry in value.split(os.pathsep):
        own = _counterpart(worktree, entry)
        if not own or not os.path.exists(own):
            entries.append(entry)
        else:  # the person's folder of programs may hold some that git does not carry
            entries += [own, entry] if name == "PATH" else [own]
    return os.pathsep.join(entries)


def _own_environment(worktree: Worktree, cwd: str) -> str | None:
    """Not a link to the person's, nor a copy of it, whose programs still run the original."""
    for path in (f"{folder}/{name}" for folder in (cwd, worktree.path) for name in (".venv", "venv")):
        if os.path.isfile(f"{path}/pyvenv.cfg") and not os.path.islink(path):
            activate = records.text(f"{path}/bin/activate")
            if not any(
                f"{checkout}{path.removeprefix(worktree.path)}" in activate
                for checkout in _checkouts(worktree)
            ):
                return path
    return None


def _editable_installs(worktree: Worktree) -> Iterator[tuple[str, str]]:
    """Each project of the checkout that an active environment has as editable, with its dist-info folder."""
    env = worktree.env
    prefixes = {os.path.dirname(entry.rstrip("/")) for entry in env.get("PATH", "").split(os.pathsep)}
    prefixes |= {env.get("VIRTUAL_ENV", ""), f"{env.get('HOME')}/.local"}
    for prefix in sorted(filter(os.path.isabs, prefixes)):
        for file in glob.glob(f"{glob.escape(prefix)}/lib/python*/*-packages/*.dist-info/direct_url.json"):
            with suppress(OSError, ValueError, LookupError, TypeError):
                about = json.loads(records.text(file))
                project = os.path.realpath(unquote(urlsplit(about["url"]).path))
                if about["dir_info"]["editable"] and _counterpart(worktree, project):
                    yield project, os.path.dirname(file)


def _ignored_in_packages(
    worktree: Worktree, project: str, endings: tuple[str, ...]
) -> Iterator[tuple[str, str]]:
    """The checkout, and the name in it, of each such file that the worktree lacks."""
    checkout = next(each for each in _checkouts(worktree) if is_inside(project, each))
    for name in worktree.git.at(checkout).entries(
        "ls-files", "--others", "--ignored", "--exclude-standard", "--directory"
    ):
        own = os.path.join(worktree.path, name)
        is_wanted = name.endswith(endings) and is_inside(os.path.join(checkout, name), project)
        if is_wanted and os.path.exists(f"{os.path.dirname(own)}/__init__.py") and not os.path.lexists(own):
            yield checkout, name


def _cannot_redirect(worktree: Worktree, project: str, metadata: str, command: str) -> str:
    installed = records.text(f"{metadata}/RECORD")
    if _BUILDS_ON_IMPORT.search(installed) or any(_ignored_in_packages(worktree, project, (".so", ".pyd"))):
        return "it has compiled modules"
    site = os.path.dirname(metadata)
    lines = [
        line
        for name in re.findall(r"(?m)^(.+\.pth),", installed)
        for line in records.text(f"{site}/{name}").splitlines()
    ]
    if any("/__editable__." in line and os.path.isabs(line) for line in lines):
        return "that is in setuptools' strict mode"
    if found := _IGNORES_PYTHONPATH.search(command):
        roots = [os.path.relpath(os.path.realpath(line), project) for line in lines if os.path.isabs(line)]
        if found[1] is None or not all(root in found[1] for root in roots):
            return f"the check's `{found[0]}` hides the PYTHONPATH that leads Python to the worktree"
    return ""


def _links_to_checkout(worktree: Worktree, cwd: str) -> Iterator[str]:
    """Packages of an npm workspace, when `node_modules` is the checkout's or has been copied from it."""
    for folder in {cwd, worktree.path}:
        for pattern in ("*", "@*/*"):
            for link in filter(os.path.islink, glob.glob(f"{glob.escape(folder)}/node_modules/{pattern}")):
                own = _counterpart(worktree, link)
                if own and "/node_modules/" not in own.removeprefix(worktree.path) and os.path.isdir(own):
                    yield link
