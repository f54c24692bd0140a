"""Fixtures for tests that use real processes: a scratch home, its client, and the `acpmux` command."""

import json
import os
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pytest

from acpmux_actors import Client, scratch
from acpmux_actors.client.record import Record
from acpmux_actors.system.home import without_session

os.environ["WAKEPY_FAKE_SUCCESS"] = "1"  # so that no daemon of a test talks to the power manager

# `bin/test` leaves these out, and any test that is marked `slow`. They start many processes.
SLOW = [
    "system",
    "sandbox",
    "doctor",
    "top",
    "manual",
    "cli/test_consent.py",
    "cli/test_tasks.py",
    "harness/test_demo.py",
    "harness/test_plugin.py",
    "host/jobs",
    "host/test_argv_hosts.py",
    "host/test_working_copies.py",
    "host/test_worktrees.py",
    "simulation/test_planted_bugs.py",
]


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "slow: runs only with `bin/test --all`, or when its path is given")


def pytest_itemcollected(item: pytest.Item) -> None:
    if any(item.path.is_relative_to(Path(__file__).parent / each) for each in SLOW):
        item.add_marker(pytest.mark.slow)


class Acpmux:
    """Runs the real command against one home, as the person, with no terminal."""

    program = str(Path(sys.executable).with_name("acpmux"))

    def __init__(self, home: Path, cwd: Path) -> None:
        self.env = without_session(os.environ) | {"ACPMUX_HOME": str(home)}
        self.cwd = cwd
        self.started: list[subprocess.Popen[str]] = []

    def __call__(
        self, *args: Any, code: int | None = 0, input: str = "", **options: Any
    ) -> subprocess.CompletedProcess[str]:
        """Runs it to the end, and checks that it exits with `code` unless that is None."""
        process = self.start(*args, stdin=subprocess.PIPE, **options)
        stdout, stderr = process.communicate(input)
        assert "Traceback" not in stderr, stderr
        assert code in (None, process.returncode), f"exit {process.returncode}\n{stdout}\n{stderr}"
        return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)

    def json(self, *args: Any, **options: Any) -> Any:
        """What it prints with --json: the result, or else the error."""
        done = self("--json", *args, **options)
        return json.loads(done.stdout or done.stderr)

    def start(self, *args: Any, env: dict[str, str] | None = None, **options: Any) -> subprocess.Popen[str]:
        """Runs it in the background, until the end of the test at the latest. `env` adds variables."""
        defaults = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        process = subprocess.Popen(
            [self.program, *map(str, args)],
            env=self.env | (env or {}),
            encoding="utf-8",
            errors="surrogateescape",
            **{"cwd": self.cwd} | defaults | options,
        )
        self.started.append(process)
        return process


@pytest.fixture(autouse=True, scope="session")
def _signals_reach_children() -> None:
    """A shell starts background jobs with SIGINT ignored, and `nohup` with SIGHUP. Children inherit that."""
    signal.signal(signal.SIGHUP, signal.SIG_DFL)
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def config() -> dict[str, Any]:
    """The home's config.json. Override this fixture, or parametrize it, for another."""
    return {"defaultHarness": "scripted"}


@pytest.fixture
def client(config: dict[str, Any]) -> Iterator[Client]:
    """The person's client of a scratch home. The daemon starts at the first call, and stops afterwards."""
    with scratch(config) as client:
        yield client


@pytest.fixture
def home(client: Client) -> Path:
    return Path(client.home.path)


@pytest.fixture
def acpmux(home: Path, tmp_path: Path) -> Iterator[Acpmux]:
    runner = Acpmux(home, tmp_path)
    yield runner
    for process in runner.started:
        with process:
            process.kill()


@pytest.fixture
def logged(client: Client) -> Callable[..., Record]:
    """`logged(name, kind, nth=1)` blocks until the session's log has that event, and returns it."""

    def wait_for(name: str, kind: str, nth: int = 1) -> Record:
        with Client(client.home.path) as own:
            own.attach(name, 0)
            found = (event for _, event in own.notifications() if event.kind == kind)
            return [next(found) for _ in range(nth)][-1]

    return wait_for
