"""Whether an agent may start in a directory whose project has settings for it."""

import glob
import json
import os
from collections.abc import Iterator, Mapping

from acpmux_actors.host.paths import mirror_path, mirror_record
from acpmux_actors.protocol.frames import Exited, Spawn
from acpmux_actors.system.home import Home
from acpmux_actors.system.projects import checkout_of, project_of, upward

_NAMED_FILES = 100


def refusal(spawn: Spawn, cwd: str, env: Mapping[str, str]) -> Exited | None:
    """Trust in the project covers the folders above it too, so that one answer is enough."""
    if not spawn.project_files or spawn.trusted is None:
        return None
    real, home = os.path.realpath(cwd), os.path.realpath(env.get("HOME") or os.path.expanduser("~"))
    project, trusted = _mirrored_by(project_of(cwd, home), env), set(spawn.trusted)
    if project in trusted or project in (trusted := set(map(os.path.realpath, trusted))):
        return None
    top = checkout.top if (checkout := checkout_of(real)) and checkout.top != home else real
    # Some agents go up from the directory as it was spelled.
    folders = {*upward(real), *map(os.path.realpath, upward(os.path.abspath(cwd)))} - {home}
    files = sorted(
        os.path.relpath(path, top)
        for folder in folders
        for path in _settings_in(folder, spawn.project_files)
        if project_of(folder, home) not in trusted
    )[:_NAMED_FILES]
    if not files:
        return None
    detail = f"{project} is not trusted, and has settings that the agent would act on: {', '.join(files)}"
    return Exited(spawn.stream, "project.untrusted", detail, 0, project, files)


def _mirrored_by(project: str, env: Mapping[str, str]) -> str:
    """A mirror is trusted as the person's project is. Only this host writes among its mirrors."""
    name = os.path.basename(project)
    if "ACPMUX_HOME" not in env or project != os.path.realpath(mirror_path(Home(env["ACPMUX_HOME"]), name)):
        return project
    with open(mirror_record(project), "rb") as record:
        return str(json.load(record)["project"])


def _settings_in(folder: str, patterns: list[str]) -> Iterator[str]:
    for pattern in patterns:
        for name in glob.iglob(pattern, root_dir=folder, include_hidden=True):
            if _has_content(path := os.path.join(folder, name)):
                yield path


def _has_content(path: str) -> bool:
    try:
        return bool(os.listdir(path))
    except OSError:  # a file; or a folder that cannot be listed, whose files may still be opened
        return os.path.exists(path)
