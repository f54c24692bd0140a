"""What tests of other machines share."""

import json
import os
import re
import signal
from pathlib import Path

import pytest

from acpmux_actors.client.exchange import reply_text
from acpmux_actors.core.errors import Refusal
from tests.conftest import Acpmux
from tests.rig.processes import kill, living_in
from tests.rig.repos import new_repo, set_identity
from tests.rig.waiting import until

AGENT = "acpmux_actors.harness.agent"

_GATE = """touch "$0.$1.reached"
until [ -e "$0.$1.open" ]; do sleep 0.02; done
rm "$0.$1.reached"
"""


class Box:
    """A machine with its own home folder and environment. Each dial runs `self.login` first."""

    def __init__(self, folder):
        self.home, self.login, self._dials = folder / "box", folder / "login", folder / "dials"
        self.home.mkdir()
        self.login.touch()
        self._dials.touch()
        script = f'echo $$ >>{self._dials}; . {self.login}; exec "{Acpmux.program}" host'
        self.argv = ["env", "-i", f"PATH={os.defpath}", f"HOME={self.home}", "WHERE=box", "sh", "-c", script]

    @property
    def dials(self):
        return [int(pid) for pid in self._dials.read_text().split()]

    def cut(self):
        self.login.write_text("echo 'No route to host' >&2; exit 255")
        os.kill(self.dials[-1], signal.SIGKILL)

    def mend(self):
        self.login.write_text("")


@pytest.fixture
def box(tmp_path):
    box = Box(tmp_path.resolve())
    yield box
    kill(*living_in(box.home))


@pytest.fixture
def config(box):
    return {
        "defaultHarness": "scripted",
        "permissionPolicy": "approve-all",
        "hosts": {"box": {"argv": box.argv}},
    }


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


def project(folder):
    return set_identity(new_repo(folder, {"inner/kept": "kept\n"}))


def configure(client, **settings):
    file = Path(client.home.config)
    file.write_text(json.dumps(json.loads(file.read_text()) | settings))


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
