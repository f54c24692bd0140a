"""A store that cannot grow: on a small tmpfs where the system allows one, and under a file size limit."""

import errno
import os
import shutil
import subprocess
from pathlib import Path

import psutil
import pytest

from acpmux_actors.core.errors import Refusal
from tests.rig.processes import kill, peak_mib, processes_of, survivors
from tests.rig.waiting import until
from tests.system.site import MIB, only_linux, size

pytestmark = only_linux
PRIVATE = ["unshare", "--user", "--map-root-user", "--mount"]


class Tmpfs:
    """The home is a mount that only the daemon's namespace has. Outside, links lead to its sockets."""

    def __init__(self, site):
        mount = ["mount", "-t", "tmpfs", "-o", "size=256m", "tmpfs", site.home]
        if not shutil.which("unshare") or subprocess.run([*PRIVATE, *mount]).returncode:
            pytest.skip("this system allows no private mount namespace")
        keep = ["sh", "-c", '"$@" && echo && exec cat', "sh", *mount]
        keeper = subprocess.Popen([*PRIVATE, *keep], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        site.strays.append(psutil.Process(keeper.pid))
        keeper.stdout.readline()
        self._keeper = keeper
        self._home = Path(f"/proc/{keeper.pid}/root{site.home}")
        shutil.copy(site.home / "config.json", self._home)
        for name in ("acpmux.sock", "link.sock"):
            (site.home / name).symlink_to(self._home / name)
        program = site.folder / "acpmux-inside"
        enter = f"nsenter --target {keeper.pid} --user --mount --preserve-credentials --wd"
        program.write_text(f'#!/bin/sh\nexec {enter} "{site.acpmux.program}" "$@"\n')
        program.chmod(0o755)
        site.acpmux.program = str(program)
        site.client = site.connect(start=False)
        site.acpmux("daemon", "start")

    def fill(self, leaving=0):
        with open(self._home / "ballast", "wb", buffering=0) as ballast, pytest.raises(OSError) as full:
            for _ in range(1000):
                ballast.write(bytes(MIB))
        assert full.value.errno == errno.ENOSPC
        os.truncate(self._home / "ballast", (self._home / "ballast").stat().st_size - leaving)

    def make_room(self):
        (self._home / "ballast").unlink(missing_ok=True)

    def free_bytes(self):
        return shutil.disk_usage(self._home).free


class SizeLimit:
    def __init__(self, site):
        self._daemon = site.daemon
        self._limits = self._daemon.rlimit(psutil.RLIMIT_FSIZE)

    def fill(self):
        self._daemon.rlimit(psutil.RLIMIT_FSIZE, (4096, self._limits[1]))

    def make_room(self):
        if survivors([self._daemon]):
            self._daemon.rlimit(psutil.RLIMIT_FSIZE, self._limits)


@pytest.fixture(params=[Tmpfs, SizeLimit])
def disk(request, site):
    disk = request.param(site)
    yield disk
    disk.make_room()


def send_until_refused(site, name):
    """A store may have some room left in its files. Returns the mail that it took, and the refusal."""
    accepted = []
    while True:
        try:
            site.client.send(name, text := f"mail {len(accepted)}")
        except Refusal as refusal:
            return accepted, refusal
        accepted.append(text)


def test_mail_is_refused_while_the_disk_is_full_and_work_goes_on_when_there_is_room(site, disk):
    gate, updates = site.folder / "gate", size(30, 100)
    site.new("firehose", f"{updates} {MIB} {gate}")
    site.new("gated", str(gate))
    site.client.send("gated", "accepted before")
    until(lambda: site.seen("firehose") and site.seen("gated"))
    processes = site.daemon, site.host
    disk.fill()

    accepted, refusal = send_until_refused(site, "gated")
    assert refusal.reason == "store.full" and "disk" in refusal.message and "room" in refusal.message
    gate.touch()
    until(lambda: site.journal("gated", "turn_ended"))
    assert (
        site.acpmux.json("send", "gated", "--no-wait", "refused", code=1)["error"]["reason"] == "store.full"
    )
    assert site.acpmux.json("new", "-n", "third", code=1)["error"]["reason"] == "store.full"
    assert "gated" in site.acpmux("ls").stdout
    assert site.client.wait("firehose", timeout=0.05).state == "timeout"

    disk.make_room()
    assert [site.client.wait(name).state for name in ("firehose", "gated")] == ["done", "done"]
    assert site.seen("gated") == [str(gate), "accepted before", *accepted]
    assert set(site.said("gated")) == {"before after"}
    logged = site.client.iter_events("firehose", kinds=["session_update"])  # a thought, the calls, the reply
    assert [event.msg.get("toolCallId") for event in logged] == [None, *map(str, range(updates)), None]
    assert [session.name for session in site.client.sessions()] == ["firehose", "gated"]
    assert (site.daemon, site.host) == processes
    print("peak MiB of daemon and host:", peaks := [peak_mib(each) for each in processes])
    assert max(peaks) < 120


def test_stop_leaves_no_process_though_the_disk_is_full(site, disk):
    site.new("solo", "hang")
    site.client.send("solo", "accepted before")
    until(lambda: site.seen("solo"))
    processes = processes_of(site.client)
    disk.fill()
    accepted, _ = send_until_refused(site, "solo")

    site.acpmux("daemon", "stop")
    assert survivors(processes) == []

    disk.make_room()
    site.acpmux("daemon", "start")
    site.client.resume("solo")
    assert site.client.wait("solo").state == "done"
    assert site.seen("solo") == ["hang", "accepted before", *accepted]
    assert site.outcomes("solo")[:2] == ["interrupted", "completed"]


@pytest.mark.parametrize("disk", [Tmpfs], indirect=True)
def test_a_daemon_that_dies_on_a_full_disk_is_followed_by_one_that_adopts_its_turn(site, disk):
    gate = site.folder / "gate"
    site.new("gated", str(gate))
    until(lambda: site.seen("gated"))
    disk.fill()
    accepted, _ = send_until_refused(site, "gated")
    gate.touch()
    until(lambda: site.journal("gated", "turn_ended"))
    kill(site.daemon)

    listing = site.acpmux("ls", code=None)
    assert "gated" in listing.stdout or "disk" in listing.stderr, listing
    disk.make_room()
    assert site.acpmux.json("wait", "gated")["state"] == "done"
    assert site.seen("gated") == [str(gate), *accepted]
    assert set(site.said("gated")) == {"before after"}
