"""What tests of other machines share."""

import json
import re
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import psutil

from acpmux_actors.client.exchange import reply_text
from acpmux_actors.core.errors import Refusal
from tests.host.rig import is_running

PATIENCE = 90
AGENT = "acpmux_actors.harness.agent"

_GATE = """touch "$0.$1.reached"
until [ -e "$0.$1.open" ]; do sleep 0.02; done
rm "$0.$1.reached"
"""


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return result


class Gates:
    """Holds a scripted agent in the middle of its turn, for as long as the test likes."""

    def __init__(self, folder):
        self._script = folder / "gate"
        self._script.write_text(_GATE)

    def stop_at(self, name):
        return f"sh sh {self._script} {name}"

    def reached(self, *names):
        until(lambda: all(Path(f"{self._script}.{name}.reached").exists() for name in names))

    def open(self, name):
        """Returns once whoever stood there has passed."""
        Path(f"{self._script}.{name}.open").touch()
        until(lambda: not Path(f"{self._script}.{name}.reached").exists())


def configure(client, **settings):
    file = Path(client.home.config)
    file.write_text(json.dumps(json.loads(file.read_text()) | settings))


def new_repository(path):
    git = ["git", "-c", "user.name=t", "-c", "user.email=t@example.com"]
    subprocess.run([*git, "init", "-q", path], check=True)
    subprocess.run([*git, "-C", path, "commit", "-q", "--allow-empty", "-m", "Begin"], check=True)
    return path


def becomes(client, session, status):
    until(lambda: client.info(session).status == status)


def said(client, session):
    return "".join(map(reply_text, client.events(session)))


def outcomes(client, session):
    return [event.msg.outcome for event in client.events(session, kinds=["turn_result"])]


def reporters(client, session):
    """The sender of each report that a scripted agent has seen, by its own account."""
    return sorted(re.findall(r"Report from (\S+):", said(client, session)))


def failure_to_start(client, name, **options):
    try:
        client.new(name, **options)
    except Refusal as refusal:
        assert refusal.reason == "start.failed", refusal.message
        return refusal.message
    raise AssertionError(f"{name} started")


def living_in(home, word=None):
    """The processes that have this HOME, which is how a test marks a machine, and `word` in their argv."""
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            is_there = process.environ().get("HOME") == str(home) and is_running(process.pid)
            if is_there and word in (None, *process.cmdline()):
                found.append(process)
    return found


def end_all(processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()
