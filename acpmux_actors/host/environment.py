"""Agents' environments. They are kept in memory only."""

import json
import os
from collections.abc import Mapping

from acpmux_actors.core.errors import Refusal
from acpmux_actors.core.vocabulary import Json
from acpmux_actors.host import paths
from acpmux_actors.protocol.frames import RunJob, Spawn
from acpmux_actors.system.git import REDIRECTIONS
from acpmux_actors.system.home import Home
from acpmux_actors.system.spelling import expanded

# Holds the pid of the host that revived a daemon, in that daemon and all that it starts.
REVIVED_BY = "ACPMUX_REVIVED_BY"

_Variables = frozenset[tuple[str, str]]


class Environments:
    def __init__(self, home: str, tools: str) -> None:
        self.default: dict[str, str] | None = None  # for a tree that has none; None means the host's own
        self._home = home
        self._tools = tools
        self._trees: dict[str, _Variables] = {}
        # Trees come by the thousand from the same few shells, so equal environments are kept once.
        self._users: dict[_Variables, tuple[_Variables, set[str]]] = {}

    def of(self, frame: Spawn | RunJob) -> dict[str, str]:
        if frame.tree_env is not None:
            self.forget(frame.tree)
            given = frozenset(frame.tree_env.items())
            self._trees[frame.tree], trees = self._users.setdefault(given, (given, set()))
            trees.add(frame.tree)
        default = os.environ if self.default is None else self.default
        inherited = self._trees.get(frame.tree, default.items())
        env = {
            name: value for name, value in inherited if not name.startswith(("ACPMUX_SESSION_", REVIVED_BY))
        }
        if isinstance(frame, Spawn):
            env |= frame.env | {name: expanded(frame.env[name], env) for name in frame.expands or ()}
        for name in REDIRECTIONS:
            env.pop(name, None)
        # Or git in a worktree that has lost its .git would act on whatever repository holds the home.
        ceilings = paths.worktree_path(Home(self._home), ""), env.get("GIT_CEILING_DIRECTORIES")
        env["GIT_CEILING_DIRECTORIES"] = os.pathsep.join(filter(None, ceilings))
        path = self._tools + os.pathsep + (env.get("PATH") or os.defpath)
        return env | {"ACPMUX_HOME": self._home, "ACPMUX_SESSION_HOME": self._home, "PATH": path}

    def known(self) -> list[tuple[dict[str, str], list[str]]]:
        """Each environment as it was given, with the trees that have it."""
        return [(dict(sorted(variables)), sorted(trees)) for variables, trees in self._users.values()]

    def forget(self, tree: str) -> None:
        if (variables := self._trees.pop(tree, None)) is not None:
            trees = self._users[variables][1]
            trees.remove(tree)
            if not trees:
                del self._users[variables]


def overlay(env: Mapping[str, str], name: str, ours: Json) -> dict[str, str]:
    """Adds acpmux's settings to the JSON that the user may already have in a variable."""
    try:
        theirs = json.loads(env.get(name) or "{}")
    except (ValueError, RecursionError):
        theirs = None
    if not isinstance(theirs, dict):
        raise Refusal(
            "start.failed",
            f"{name} must be a JSON object without comments, so that acpmux can add its settings to it. "
            "Correct it, or unset it.",
        )
    return {name: json.dumps(_merged(theirs, ours))}


def _merged(theirs: object, ours: object) -> object:
    if not (isinstance(theirs, dict) and isinstance(ours, dict)):
        return ours
    return theirs | {key: _merged(theirs.get(key), value) for key, value in ours.items()}
