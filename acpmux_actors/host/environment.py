"""Agents' environments. They are kept in memory only, and their secrets are kept out of reports."""

import os
import re

from acpmux_actors.protocol.frames import Spawn

SESSION_TOKEN = "ACPMUX_SESSION_TOKEN"
# Holds the pid of the host that revived a daemon, in that daemon and all that it starts.
REVIVED_BY = "ACPMUX_REVIVED_BY"

_SECRET_NAME = re.compile("KEY|TOKEN|SECRET|PASSW|CREDENTIAL|AUTH|COOKIE", re.IGNORECASE)
_SECRET_CHARS = 8  # a shorter value is a setting, and would match ordinary text


class Environments:
    def __init__(self, home: str, tools: str) -> None:
        self.default: dict[str, str] | None = None
        self._home = home
        self._tools = tools
        self._trees: dict[str, frozenset[tuple[str, str]]] = {}
        self._distinct: dict[frozenset[tuple[str, str]], frozenset[tuple[str, str]]] = {}

    def of(self, spawn: Spawn) -> dict[str, str]:
        if spawn.tree_env is not None:
            # Trees come by the thousand from the same few shells, so equal environments are kept once.
            given = frozenset(spawn.tree_env.items())
            self._trees[spawn.tree] = self._distinct.setdefault(given, given)
        default = os.environ if self.default is None else self.default
        inherited = self._trees.get(spawn.tree, default.items())
        env = {
            name: value for name, value in inherited if not name.startswith(("ACPMUX_SESSION_", REVIVED_BY))
        }
        env |= spawn.env
        path = self._tools + os.pathsep + (env.get("PATH") or os.defpath)
        return env | {"ACPMUX_HOME": self._home, "ACPMUX_SESSION_HOME": self._home, "PATH": path}


def secrets_in(env: dict[str, str]) -> list[bytes]:
    return [
        os.fsencode(value)
        for name, value in env.items()
        if name == SESSION_TOKEN or (len(value) >= _SECRET_CHARS and _SECRET_NAME.search(name))
    ]


def conceal(text: bytes, secrets: list[bytes]) -> bytes:
    """Keeps the length, so the result can be cut where the text would have been."""
    for secret in sorted(secrets, key=len, reverse=True):
        text = text.replace(secret, b"*" * len(secret))
    return text
