"""From the daemon's description of a sandbox to the paths that may be written on this machine."""

import glob
import os
import sys
from collections.abc import Iterable, Mapping
from contextlib import suppress
from string import Template
from typing import NamedTuple

import acpmux_actors
from acpmux_actors.host.sandbox import cargo
from acpmux_actors.protocol.sandbox import AgentFolder, Sandbox
from acpmux_actors.system.git import GitError
from acpmux_actors.system.home import Home
from acpmux_actors.system.projects import checkout_of, is_inside

# The person's caches hold code that runs outside the sandbox later, so a tree has its own.
_CACHES = {
    "XDG_CACHE_HOME": "",
    "PIP_CACHE_DIR": "pip",
    "UV_CACHE_DIR": "uv",
    "UV_TOOL_DIR": "uv-tools",
    "POETRY_CACHE_DIR": "poetry",
    "WORKON_HOME": "pipenv",
    "HATCH_DATA_DIR": "hatch-data",
    "npm_config_cache": "npm",
    "pnpm_config_store_dir": "pnpm-store",  # or it makes one in the worktree, which would land
    "YARN_CACHE_FOLDER": "yarn",
    "YARN_GLOBAL_FOLDER": "berry",
    "BUN_INSTALL_CACHE_DIR": "bun",
    "GOCACHE": "go-build",
    "GOMODCACHE": "go-mod",
    "GOPATH": "go",  # where it keeps the state of the checksum database
}


class Grants(NamedTuple):
    paths: list[str]  # real ones. A worktree is not among them.
    env: dict[str, str]  # to lay over the tree's
    settings: list[str]  # patterns for those of an agent's that are writable


def resolve(sandbox: Sandbox, home: Home, env: Mapping[str, str], temporary: str | None) -> Grants:
    """It makes the folders that an agent could not make for itself. It raises GitError or OSError."""
    if not temporary:
        raise GitError("no private temporary directory could be made; check TMPDIR, and the room in it")
    if sandbox.is_new:
        _check_choices(sandbox)
    paths, settings = [temporary, *filter(os.path.exists, [sandbox.directory, *sandbox.writable])], []
    for folder in sandbox.folders:
        place = _place(folder, {"HOME": os.path.expanduser("~"), **env})
        paths += (needed := _needed(folder, place, env, sandbox.writable))
        settings += [f"{glob.escape(place)}/{name}" for name in folder.settings] if place in needed else []
    real = [os.path.realpath(path) for path in _outermost(paths)]
    for folder_of_ours in (home.path, os.path.dirname(acpmux_actors.__file__), sys.prefix, sys.base_prefix):
        require_outside(real, folder_of_ours, "which acpmux runs from")
    variables = _variables(temporary, env)
    cargo.copy_settings(env, sandbox.directory or home.path, variables["CARGO_HOME"])
    return Grants(real, variables, settings)


def _variables(temporary: str, env: Mapping[str, str]) -> dict[str, str]:
    """Those that lead tools to the tree's own folder."""
    import shutil  # only a host with a sandbox pays for it

    own = {name: os.path.join(temporary, "cache", below).rstrip("/") for name, below in _CACHES.items()}
    # With links to its cache, an edit in one worktree's packages would show in all.
    own |= {"UV_LINK_MODE": "copy", "pnpm_config_package_import_method": "clone-or-copy"}
    if shutil.which("pnpm", path=env.get("PATH")):  # up to version 10 it reads names of which npm warns
        own |= {name[1:]: value for name, value in own.items() if name.startswith("pnpm_")}
    java = f'{env.get("JAVA_TOOL_OPTIONS", "")} "-Djava.io.tmpdir={temporary}"'  # it ignores TMPDIR
    return own | {"TMPDIR": temporary, "CARGO_HOME": f"{temporary}/cargo", "JAVA_TOOL_OPTIONS": java.lstrip()}


def require_outside(writable: Iterable[str], folder: str, what: str) -> None:
    for path in writable:
        if is_inside(os.path.realpath(folder), path):
            raise GitError(
                f"a sandbox cannot let agents write {path}: that holds {folder}, {what}. "
                "Choose a narrower directory."
            )


def _check_choices(sandbox: Sandbox) -> None:
    for path in sandbox.writable:
        if not os.path.exists(path):
            raise GitError(f"{path} does not exist; create it, or leave it out of --writable")
    if sandbox.directory and (checkout := checkout_of(sandbox.directory)):
        raise GitError(
            f"a sandbox cannot protect the repository at {checkout.top} from an agent that works in it. "
            "Leave out --no-worktree."
        )


def _place(folder: AgentFolder, env: Mapping[str, str]) -> str:
    for place in folder.places:
        with suppress(KeyError):
            if os.path.isabs(path := Template(place).substitute({k: v for k, v in env.items() if v})):
                return os.path.normpath(path)
    raise GitError(f"{folder.places[-1]} is not an absolute path; set that variable to one")


def _needed(folder: AgentFolder, place: str, env: Mapping[str, str], added: list[str]) -> list[str]:
    """A login is renewed by replacing its file, which takes the whole folder."""
    os.makedirs(place, mode=0o700, exist_ok=True)
    user = env.get("HOME") or os.path.expanduser("~")
    logins = [user + name[1:] if name[0] == "~" else f"{place}/{name}" for name in folder.logins]
    if (logins := list(filter(os.path.exists, logins))) or folder.parts is None:
        return [place, *logins]
    parts = [f"{place}/{name}" for name in folder.parts]
    for part in parts:
        real = os.path.realpath(part)  # an agent that once had the whole folder may have put a link there
        if os.path.islink(part) and not any(is_inside(real, os.path.realpath(each)) for each in added):
            raise GitError(f"{part} is a link. If you made it, add --writable {real}")
        os.makedirs(real, mode=0o700, exist_ok=True)
    return parts


def _outermost(paths: list[str]) -> list[str]:
    """One that lies in another needs no grant, and an agent could have replaced it with a link."""
    unique = dict.fromkeys(map(os.path.normpath, paths))

    def lies_in(path: str, other: str) -> bool:
        return other != path and any(is_inside(path, each) for each in (other, os.path.realpath(other)))

    return [path for path in unique if not any(lies_in(path, other) for other in unique)]
