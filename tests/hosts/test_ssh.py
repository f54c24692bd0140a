"""A tree over a real sshd on loopback, with keys and settings of its own."""

import getpass
import shutil
import socket
import subprocess
from contextlib import suppress
from pathlib import Path
from random import Random

import psutil
import pytest

from acpmux_actors.client.local import LocalEndpoint
from acpmux_actors.client.shutdown import stop_daemon
from acpmux_actors.host.jobs.transfers import PIECE_BYTES
from tests.conftest import Acpmux
from tests.rig.machines import becomes, configure, failure_to_start, outcomes, project, reporters, said
from tests.rig.processes import kill, living_in
from tests.rig.repos import commit, git
from tests.rig.waiting import until

LARGE_BYTES = 80 * PIECE_BYTES

SSHD_CONFIG = """
ListenAddress 127.0.0.1:{port}
HostKey {folder}/host-key
AuthorizedKeysFile {folder}/key.pub
PidFile none
StrictModes no
UsePAM no
PasswordAuthentication no
KbdInteractiveAuthentication no
PermitUserRC no
SetEnv HOME={home}
"""

SSH_CONFIG = """
Host box
    HostName 127.0.0.1
    Port {port}
    User {user}
    IdentityAgent none
    IdentitiesOnly yes
    UserKnownHostsFile {folder}/known-hosts
    GlobalKnownHostsFile /dev/null
    BatchMode yes
"""


class Sshd:
    def __init__(self, folder):
        self._folder, self.home = folder, folder / "box"
        self.home.mkdir()
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self._port = probe.getsockname()[1]
        for key in ("host-key", "key", "wrong-key"):
            subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / key], check=True)
        values = {"folder": folder, "port": self._port, "home": self.home, "user": getpass.getuser()}
        (folder / "sshd_config").write_text(SSHD_CONFIG.format(**values))
        (folder / "ssh_config").write_text(SSH_CONFIG.format(**values))
        host_key = (folder / "host-key.pub").read_text()
        (folder / "known-hosts").write_text(f"[127.0.0.1]:{self._port} {host_key}")

    def argv(self, key="key", program=Acpmux.program):
        options = ["-F", self._folder / "ssh_config", "-i", self._folder / key]
        return ["ssh", *map(str, options), "box", program, "host"]

    def start(self):
        argv = [shutil.which("sshd"), "-D", "-e", "-f", self._folder / "sshd_config"]
        self._process = subprocess.Popen(argv, env={})
        until(self._listens)

    def _listens(self):
        assert self._process.poll() is None
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self._port)) == 0

    def kill(self):
        """The listener and every connection, without a word to either end."""
        if self._process.poll() is None:
            listener, connections = psutil.Process(self._process.pid), []
            for process in listener.children(recursive=True):
                with suppress(psutil.NoSuchProcess):
                    connections += [process] if process.name().startswith("sshd") else []
            kill(*[listener, *connections])
            self._process.wait()


@pytest.fixture
def sshd(tmp_path):
    sshd = Sshd(tmp_path)
    sshd.start()
    yield sshd
    sshd.kill()
    kill(*living_in(sshd.home))


@pytest.fixture
def config(sshd):
    hosts = {"box": {"argv": sshd.argv()}}
    return {"defaultHarness": "scripted", "permissionPolicy": "approve-all", "hosts": hosts}


def test_a_tree_finishes_across_a_cut_connection_with_nothing_lost_or_repeated(client, sshd, gates):
    lanes = ["one", "two", "three"]
    client.new("lead", host="box", capacity=3, env={"OURS": "secret"})
    plan = "stream 500; {gate}; stream 500; send .. {lane} is through; sh echo $SSH_CONNECTION/$OURS/"
    orders = [f"spawn {lane} " + plan.format(gate=gates.stop_at(lane), lane=lane) for lane in lanes]
    client.send("lead", "\n".join(orders))
    gates.reached(*lanes)

    sshd.kill()
    for lane in lanes:
        becomes(client, f"lead/{lane}", "unreachable")
        assert client.send(f"lead/{lane}", "echo late mail", from_agent="other").delivery == "queued"
        gates.open(lane)  # it goes on with no link
    assert client.set_capacity("lead").active == 3
    sshd.start()

    assert client.wait("lead", tree=True).state == "done"
    for lane in lanes:
        name = f"lead/{lane}"
        words = said(client, name).split()
        assert words[:1000] == [*map(str, range(500))] * 2
        assert (words.count("127.0.0.1"), words.count("late")) == (2, 1)
        assert "secret" not in said(client, name)
        assert set(outcomes(client, name)) == {"completed"}
        assert reporters(client, "lead").count(name) == len(outcomes(client, name))
        assert said(client, "lead").count(f"{lane} is through") == 1
    stop_daemon(LocalEndpoint(client.home))
    until(lambda: not living_in(sshd.home))


def _has_a_whole_piece(files):
    with suppress(FileNotFoundError):  # a small one has come and gone
        return any(file.stat().st_size >= PIECE_BYTES for file in files)


def test_a_board_lands_though_the_link_is_cut_during_a_transfer_each_way(client, sshd, tmp_path):
    def cut_when(folder, pattern):
        until(lambda: _has_a_whole_piece(folder.glob(pattern)))
        sshd.kill()
        assert _has_a_whole_piece(folder.glob(pattern))  # so the transfer had not ended
        sshd.start()

    repo, home = project(tmp_path / "repo"), Path(client.home.path)
    (repo / "large").write_bytes(large := Random(0).randbytes(LARGE_BYTES))
    commit(repo, {})
    client.new("lead", cwd=repo, check="true", task_hosts=["box"])
    tasks = [
        {"name": "a", "brief": "sh tr '\\0-\\377' '\\1-\\377\\0' <large >shifted\nfinish"},
        {"name": "b", "brief": "sh echo $SSH_CONNECTION >b\nfinish"},
        {"name": "c", "brief": "sh wc -c <shifted >c\nfinish", "after": ["a"]},
    ]
    client.add_tasks("lead", tasks)
    cut_when(sshd.home, ".acpmux-actors-host/*/transfers/*/in-*")
    cut_when(home, "transfers/*/in-*")

    assert client.wait("lead", tree=True).state == "done"
    client.merge("lead")
    assert (repo / "shifted").read_bytes() == large.translate(bytes([*range(1, 256), 0]))
    assert (repo / "b").read_text().startswith("127.0.0.1")
    assert int((repo / "c").read_text()) == LARGE_BYTES
    assert len(git(repo, "rev-list", "--merges", "--first-parent", "main").split()) == len(tasks)
    assert not list(sshd.home.glob(".acpmux-actors-host/*/transfers/*/*"))


def test_a_failed_login_a_missing_install_and_a_banner_each_say_what_to_do(client, sshd):
    def failure(argv):
        configure(client, hosts={"box": {"argv": argv}})
        return failure_to_start(client, "a", host="box")

    message = failure(sshd.argv(key="wrong-key"))
    assert "Permission denied" in message and "log in to it with no password" in message
    message = failure(sshd.argv(program="acpmux-that-is-missing"))
    assert "not found" in message and "Install acpmux-actors there" in message
    message = failure(sshd.argv(program=f"echo Welcome; {Acpmux.program}"))
    assert "'Welcome" in message and "start-up files" in message
