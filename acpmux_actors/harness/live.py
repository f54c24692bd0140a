"""A swarm on a real daemon, in a scratch home, with each script in a real ACP process."""

import json
import os
import pickle
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil

from acpmux_actors.client import Record, scratch
from acpmux_actors.client.local import LocalEndpoint
from acpmux_actors.core.settings import Settings
from acpmux_actors.core.vocabulary import Json
from acpmux_actors.harness.agent import scripts as variables
from acpmux_actors.harness.agent.process import PICKLED
from acpmux_actors.harness.agent.scripts import ScriptTable
from acpmux_actors.harness.backend import no_process
from acpmux_actors.system.home import without_session

DEFAULT_SPEED = 600
LULL_S = 0.05  # with nothing new for this long, the swarm counts as settled
SETTLE_S = 10


class LiveBackend:
    """The real `Backend`. Scripts, `advance` and retry delays run `speed` times faster than the clock."""

    def __init__(self, speed: float = DEFAULT_SPEED) -> None:
        self._speed = speed
        self._cleanup = ExitStack()
        folder = Path(self._cleanup.enter_context(tempfile.TemporaryDirectory(prefix="acpmux-swarm-")))
        self._notified, self._script_table = folder / "events", folder / f"scripts{PICKLED}"
        self._notified.touch()
        (folder / "project").mkdir()
        self.cwd = os.path.realpath(folder / "project")
        self._client = self._cleanup.enter_context(scratch())
        self.home = self._client.home
        self.home_path = self.home.path
        self._journal = Path(self.home.file("scripted"), "journal")  # which a sandboxed agent can write
        self._journal.parent.mkdir()
        self._journal.touch()

    def close(self) -> None:
        self._cleanup.close()

    @property
    def journal(self) -> list[Json]:
        log = Path(self.home.log).read_text(errors="replace") if os.path.exists(self.home.log) else ""
        failed = [{"at": _now(), "name": None, "event": "daemon_failed", "text": log}]
        return [*read_lines(self._journal), *(failed if "Traceback" in log else [])]

    @property
    def notified(self) -> list[Record]:
        return read_lines(self._notified)

    def note(self, event: str, text: str) -> None:
        with self._journal.open("a") as file:
            file.write(json.dumps({"at": _now(), "name": None, "event": event, "text": text}) + "\n")

    def configure(self, config: Json, script_table: ScriptTable) -> None:
        delays = config.get("autoResumeDelaysMs", Settings().auto_resume_delays_ms)
        real = config | {"autoResumeDelaysMs": [round(delay / self._speed) for delay in delays]}
        ours = {
            variables.SCRIPT: str(self._script_table),
            variables.JOURNAL: str(self._journal),
            variables.SPEED: str(self._speed),
        }
        harnesses: Json = {"scripted": {}} | config.get("harnesses", {})
        real["harnesses"] = {
            name: each | {"env": ours | each.get("env", {})} for name, each in harnesses.items()
        }
        if real.get("notifyCommand"):
            real["notifyCommand"] = ["/bin/sh", "-c", 'cat >> "$0"', str(self._notified)]
        _replace(Path(self.home.config), json.dumps(real).encode())
        _replace(self._script_table, pickle.dumps(sys.path) + _pickled(script_table))

    def endpoint(self, agent: str | None = None) -> LocalEndpoint:
        if agent:
            return LocalEndpoint(self.home, environ=self._process(agent).environ())
        return LocalEndpoint(self.home, environ=without_session(os.environ) | {"ACPMUX_HOME": self.home.path})

    def settle(self) -> None:
        deadline, before = time.monotonic() + SETTLE_S, None
        while time.monotonic() < deadline:
            sessions = self._client.sessions()
            now = self._journal.stat().st_size, [each.last_seq for each in sessions]
            if now == before and not any(each.status in ("starting", "unreachable") for each in sessions):
                return
            before = now
            time.sleep(LULL_S)

    def advance(self, ms: int) -> None:
        time.sleep(ms / 1000 / self._speed)

    def tick(self, limit_ms: int) -> int:
        ms = min(limit_ms, round(LULL_S * 1000 * self._speed))
        self.advance(ms)
        return ms

    def crash_daemon(self, restart: bool = True) -> None:
        self._kill("the daemon dies", psutil.Process(self._client.status().pid))

    def crash_host(self) -> None:
        self._kill("the host on this machine dies", psutil.Process(self._client.status().host_pid))

    def kill_agent(self, name: str) -> None:
        self._kill(f"{name} is killed", self._process(name))

    def _kill(self, what: str, process: psutil.Process) -> None:
        self.note("fault", what)
        process.kill()
        with suppress(psutil.NoSuchProcess):
            while process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(LULL_S / 10)

    def _process(self, name: str) -> psutil.Process:
        """Found among the host's children, since a pid in the journal may be another process's by now."""
        for child in psutil.Process(self._client.status().host_pid).children():
            with suppress(psutil.Error):
                if child.environ().get("ACPMUX_SESSION_NAME") == name:
                    return child
        raise no_process(name)


def read_lines(path: str | os.PathLike[str]) -> list[Record]:
    """A journal, or any file of JSON lines that is still being written."""
    return [json.loads(line, object_pairs_hook=Record) for line in Path(path).read_bytes().split(b"\n")[:-1]]


def _now() -> int:
    return time.time_ns() // 1_000_000


def _replace(path: Path, data: bytes) -> None:
    draft = path.with_suffix(".new")
    draft.write_bytes(data)
    draft.replace(path)


def _pickled(script_table: ScriptTable) -> bytes:
    """By value, so that closures work, and an agent need not import a test module and pytest with it."""
    import cloudpickle  # type: ignore[import-untyped]

    names = {getattr(script, "__module__", "") for script in script_table.scripts.values()}
    modules = [
        sys.modules[name] for name in names & sys.modules.keys() if not name.startswith("acpmux_actors.")
    ]
    with ExitStack() as stack:
        for module in modules:
            cloudpickle.register_pickle_by_value(module)
            stack.callback(cloudpickle.unregister_pickle_by_value, module)
        return bytes(cloudpickle.dumps(script_table))
