"""Reads config.json, again whenever it has changed, and a project's .acpmux.json."""

import json
import os
import re
from hashlib import sha256
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from acpmux_actors.core.errors import Refusal
from acpmux_actors.core.limits import MIB
from acpmux_actors.core.settings import HostEntry, ProjectFile, ProjectSettings, Settings
from acpmux_actors.presets import BUILT_IN
from acpmux_actors.protocol.validation import explain
from acpmux_actors.system.projects import checkout_of, project_of
from acpmux_actors.system.spelling import with_home

T = TypeVar("T")

_COMMANDS = ("worktreeSetup", "notifyCommand")  # each is an argv, or a line for the shell
_STRING = r'("(?:\\.|[^"\\])*"?)'
_COMMENT = re.compile(_STRING + r"|//[^\r\n]*|/\*.*?(?:\*/|$)", re.DOTALL)
_LAST_COMMA = re.compile(_STRING + r"|,(?=\s*[]}])")


class ConfigFile:
    def __init__(self, path: str) -> None:
        self._path = path
        self._seen: tuple[int, int] | None = None
        self._settings = Settings()

    def read(self) -> Settings:
        try:
            stat = os.stat(self._path)
            if (seen := (stat.st_mtime_ns, stat.st_size)) != self._seen:
                self._settings, self._seen = _parse(Path(self._path).read_bytes()), seen
        except FileNotFoundError:
            self._settings, self._seen = Settings(), None
        except (OSError, ValueError, RecursionError) as error:
            raise Refusal(
                "config.invalid", f"{self._path}: {error} Correct the file, then try again."
            ) from None
        return self._settings


def read_project(directory: str) -> ProjectFile | None:
    checkout = checkout_of(directory)
    path = Path(checkout.top if checkout else directory, ".acpmux.json")
    if not path.is_file():
        return None
    data, settings = b"", None
    try:
        with path.open("rb") as file:
            settings = _decode(data := file.read(MIB), ProjectSettings)
    except (OSError, ValueError, RecursionError) as error:
        problem = Refusal("config.invalid", f"{path}: {error} Correct the file, then try again.")
    return ProjectFile(project_of(directory), str(path), sha256(data).hexdigest(), settings or problem)


def _plain(data: bytes) -> str:
    """Comments and trailing commas become spaces, so that an error keeps its line and column."""
    text = data.decode(json.detect_encoding(data))
    for pattern in _COMMENT, _LAST_COMMA:
        text = pattern.sub(lambda found: found[1] or re.sub(r"\S", " ", found[0]), text)
    return text


def _decode(data: bytes, shape: type[T]) -> T:
    try:
        document = json.loads(_plain(data), object_pairs_hook=_without_repeats, parse_float=_number)
        for key in _COMMANDS if isinstance(document, dict) else ():
            if isinstance(line := document.get(key), str) and line.strip() and shape is Settings:
                document[key] = ["sh", "-c", line]
        return msgspec.convert(document, shape)
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        advice = "It must hold one object, such as {}."
        raise ValueError(f"not valid JSON at {place}: {error.msg}. {advice}") from None
    except msgspec.ValidationError as error:
        raise ValueError(explain(error, shape, document)) from None


def _parse(data: bytes) -> Settings:
    settings = _decode(data, Settings)
    for name, entry in settings.harnesses.items():
        if entry.preset not in (None, *BUILT_IN):
            raise ValueError(
                f"`harnesses.{name}.preset` is {entry.preset!r}. Allowed: {', '.join(BUILT_IN)}."
            )
        if not (entry.argv or entry.preset or name in BUILT_IN):
            raise ValueError(f"`harnesses.{name}` needs `argv` or `command`, to start the agent.")
    known = BUILT_IN | settings.harnesses
    if settings.default_harness is not None and settings.default_harness.partition("/")[0] not in known:
        raise ValueError(f"`defaultHarness` is {settings.default_harness!r}. Allowed: {', '.join(known)}.")
    hosts = {name: _spelled_out(name, entry) for name, entry in settings.hosts.items()}
    notify = settings.notify_command and [_here(word) for word in settings.notify_command]
    return replace(settings, hosts=hosts, notify_command=notify)


def _here(word: str) -> str:
    return os.path.expanduser(with_home(word, os.environ))


def _spelled_out(name: str, entry: HostEntry) -> HostEntry:
    """Only the program is on this machine: a `~` in its arguments may be meant for the other."""
    dirs: dict[str, str] = {}
    for here, there in entry.dirs.items():
        if not (os.path.isabs(here := _here(here)) and os.path.isabs(there)):
            raise ValueError(f"`hosts.{name}.dirs` needs absolute paths, and `~` only for this machine's.")
        dirs |= dict.fromkeys([os.path.realpath(here), os.path.normpath(here)], os.path.normpath(there))
    argv = entry.argv and [_here(entry.argv[0]), *entry.argv[1:]]
    return replace(entry, argv=argv, dirs=dirs)


def _number(text: str) -> float:
    """JSON has one kind of number, so 6e5 is as whole as 600000."""
    number = float(text)
    return int(number) if number.is_integer() else number


def _without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    result: dict[str, object] = {}
    for name, value in pairs:
        if name in result:
            raise ValueError(f"the key `{name}` appears twice.")
        result[name] = value
    return result
