"""Makes Python import a worktree's files where an editable install would lead it to the person's checkout.

Any Python 3 that starts in a worktree runs this, so it imports next to nothing and keeps to old syntax.
"""

import os
import sys

MYPY = False
if MYPY:
    from importlib.machinery import ModuleSpec
    from typing import Any

_HERE = os.path.dirname(__file__)
_WORKTREE, *_CHECKOUTS = os.environ.get("ACPMUX_CHECKOUTS", "").split("\n")
_INSTALLED = {"site-packages", "dist-packages", "node_modules"}


def _moved(path: str) -> str:
    """The same place in the worktree, for a path in a checkout that is no part of an environment."""
    real = os.path.realpath(path) + "/"
    if os.path.isabs(path) and not real.startswith((os.path.dirname(_WORKTREE) + "/", *_ENVIRONMENTS)):
        for checkout in _CHECKOUTS:
            if real.startswith(checkout + "/") and _INSTALLED.isdisjoint(real[len(checkout) :].split("/")):
                return _WORKTREE + real[len(checkout) : -1]
    return path


class _Redirected:
    """Stands in for a finder that an editable install has added."""

    def __init__(self, finder: "Any") -> None:
        self._finder = finder

    def __getattr__(self, name: str) -> "Any":
        return getattr(self._finder, name)

    def find_spec(self, name: str, *rest: "Any", **named: "Any") -> "ModuleSpec | None":
        from importlib.util import spec_from_file_location

        spec = self._finder.find_spec(name, *rest, **named)  # type: ModuleSpec | None
        if not spec or not spec.origin or _moved(spec.origin) == spec.origin:
            return spec
        origin = _moved(spec.origin)
        return spec_from_file_location(name, origin) if os.path.exists(origin) else None


def _redirect() -> None:
    sys.path[:] = map(_moved, sys.path)
    for name, module in list(sys.modules.items()):
        if name.startswith("__editable__"):  # setuptools' tables also lead to namespaces and to new files
            for table in (getattr(module, "MAPPING", {}), getattr(module, "NAMESPACES", {})):
                for key, value in table.items():
                    table[key] = _moved(value) if isinstance(value, str) else list(map(_moved, value))
    for index, finder in enumerate(sys.meta_path):
        module_name = getattr(finder, "__module__", "")
        if "editable" in module_name and not module_name.startswith("__editable__"):
            sys.meta_path[index] = _Redirected(finder)


def _run_the_one_that_this_hides() -> None:
    ours, path = sys.modules.pop(__name__), sys.path
    path[:] = [entry for entry in path if entry != _HERE]
    try:
        __import__(__name__)
    except ImportError as error:
        if error.name != __name__:
            raise
    finally:
        sys.modules.setdefault(__name__, ours)


# An environment may lie in a checkout. One that holds a checkout, as /usr may, does not count.
_ENVIRONMENTS = [
    prefix + "/"
    for prefix in map(os.path.realpath, {sys.prefix, sys.base_prefix})
    if any(prefix.startswith(checkout + "/") for checkout in _CHECKOUTS)
]
if __name__ == "sitecustomize":
    if _CHECKOUTS:
        _redirect()
    _run_the_one_that_this_hides()
