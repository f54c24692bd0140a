"""Giving a tree's own Cargo home the person's settings, such as a registry's mirror, and no credential."""

import json
import os
from collections.abc import Mapping
from contextlib import suppress
from functools import partial

from acpmux_actors.system.projects import is_inside

_LEFT_OUT = {
    *("token", "secret-key", "credential-provider", "global-credential-providers", "credential-alias"),
    "include",  # whose files may have those
    *("target-dir", "build-dir", "rustc-wrapper"),  # which lead outside the sandbox
}
_PATHS = {"directory", "local-registry", "path", "paths", "cainfo"}  # under any other key, one has a slash


def copy_settings(env: Mapping[str, str], directory: str, own_home: str) -> None:
    """For agents that work below `directory`. A home that exists already is theirs, and stays as it is."""
    user = env.get("HOME") or os.path.expanduser("~")
    base, name = os.path.split(home := os.path.normpath(env.get("CARGO_HOME") or f"{user}/.cargo"))
    if name == ".cargo" and is_inside(os.path.realpath(directory), os.path.realpath(base)):
        return  # Cargo finds them on its way up, and a second copy would double each list
    if not (path := next(filter(os.path.isfile, [f"{home}/config", f"{home}/config.toml"]), None)):
        return
    import tomllib  # only a host that needs it pays for it

    with suppress(OSError, ValueError), open(path, "rb") as file:  # Cargo could not read it either
        text = "".join(f"{entry}\n" for entry in _entries(tomllib.load(file), base))
        os.mkdir(own_home)
        # An agent can write here, so no link is followed.
        folder = os.open(own_home, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
        try:
            opener = partial(os.open, mode=0o600, dir_fd=folder)
            with open("config.toml", "x", encoding="utf-8", opener=opener) as copy:
                copy.write(text)
        finally:
            os.close(folder)


def _entries(table: dict[str, object], base: str) -> list[str]:
    kept = (key for key in table if key not in _LEFT_OUT)
    return [f"{json.dumps(key, ensure_ascii=False)} = {_toml(table[key], key, base)}" for key in kept]


def _toml(value: object, key: str, base: str) -> str:
    """A relative path starts at `base`, which the copy could not tell."""
    if isinstance(value, dict):
        return f"{{{', '.join(_entries(value, base))}}}"
    if isinstance(value, list):
        return f"[{', '.join(_toml(each, key, base) for each in value)}]"
    is_path = isinstance(value, str) and (key in _PATHS or "/" in value)
    if is_path and os.path.exists(path := os.path.join(base, str(value))):
        value = path
    return json.dumps(value, ensure_ascii=False, default=str)
