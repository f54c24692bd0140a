"""Python takes a file of the same size, written within the same second, for the one that it compiled."""

import os
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress

from acpmux_actors.system.git import Git


def forget(git: Git, changed: Iterable[str]) -> None:
    """Deletes what was compiled from these files, pytest's rewritten tests too."""
    modules: defaultdict[str, set[str]] = defaultdict(set)
    prefix = git.env.get("PYTHONPYCACHEPREFIX")
    for folder, name in (os.path.split(path) for path in changed if path.endswith(".py")):
        modules[os.path.join(folder, "__pycache__")].add(name.partition(".")[0])
        if prefix:
            modules[os.path.join(prefix + git.folder, folder)].add(name.partition(".")[0])
    stale: set[str] = set()
    for cache, names in modules.items():
        with suppress(OSError):
            inside = os.listdir(os.path.join(git.folder, cache))
            stale |= {
                f"{cache}/{name}"
                for name in inside
                if name.endswith(".pyc") and name.partition(".")[0] in names
            }
    for path in stale and stale - set(git.entries("ls-files", "--", "*.pyc")):
        with suppress(FileNotFoundError):
            os.unlink(os.path.join(git.folder, path))
