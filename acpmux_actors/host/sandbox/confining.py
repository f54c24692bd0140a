"""Starting a program through the wrapper, and reading the wrapper's refusal."""

import glob
import os
import sys
from collections.abc import Iterable, Mapping
from importlib.util import find_spec
from typing import NamedTuple

from acpmux_actors.host.sandbox import wrapper
from acpmux_actors.system.git import GitError
from acpmux_actors.system.home import Home
from acpmux_actors.system.installation import Installation, this_installation

_NEEDS = "Linux 6.2 or later with Landlock on" if sys.platform == "linux" else "/usr/bin/sandbox-exec"


class Unavailable(GitError):
    def __init__(self, cause: str) -> None:
        super().__init__(
            f"the sandbox does not work on this machine: {cause}. It needs {_NEEDS}, outside any sandbox "
            "that forbids it. Or choose another policy."
        )


class Confined(NamedTuple):
    """To be started in `/`."""

    argv: list[str]
    env: dict[str, str]


def confined(
    home: Home,
    writable: Iterable[str],
    argv: list[str],
    env: Mapping[str, str],
    cwd: str = "/",
    installation: Installation | None = None,
) -> Confined:
    """A host gives its daemon's `installation`, since its own may have moved."""
    python, environment, package, _ = installation or this_installation()
    landlock = find_spec("py_landlock")
    library = os.path.dirname(os.path.dirname(landlock.origin)) if landlock and landlock.origin else "/"
    if environment != os.path.realpath(sys.prefix):
        found = glob.glob(f"{glob.escape(environment)}/lib*/python*/site-packages/py_landlock")
        library = os.path.dirname(found[0]) if found else library
    rules = wrapper.Confinement(list(writable), home.path, cwd, library)
    own = {name: os.environ[name] for name in os.environ.keys() & {"LD_LIBRARY_PATH"}}  # Python may need it
    return Confined(
        wrapper.command(rules, argv, python, f"{package}/host/sandbox/wrapper.py"),
        own | {wrapper.PREFIX + name: value for name, value in env.items()},
    )


def refusal(code: int | None, stderr: str) -> Unavailable | None:
    """Of the wrapper or of sandbox-exec, if that is why a process has ended."""
    last = stderr.strip().rpartition("\n")[2]
    if last.startswith(wrapper.COMPLAINT if code == wrapper.UNCONFINED else "sandbox-exec:"):
        return Unavailable(last.removeprefix(wrapper.COMPLAINT))
    return None


def lacks_program(code: int | None, stderr: str) -> bool:
    return code == wrapper.NOT_FOUND and stderr.strip().startswith(wrapper.COMPLAINT)
