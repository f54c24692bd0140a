"""Trees on a real Ray cluster of two nodes, each on a loopback address of its own."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil
import pytest

from acpmux_actors.client.local import LocalEndpoint
from acpmux_actors.client.shutdown import stop_daemon
from acpmux_actors.core.errors import Refusal
from tests.rig.machines import AGENT, configure, failure_to_start, outcomes, project, reporters, said
from tests.rig.processes import kill, living_in
from tests.rig.repos import git, new_repo
from tests.rig.waiting import until

HEAD, WORKER = "127.0.0.2", "127.0.0.3"
ADDRESS = f"{HEAD}:6379"
POOL = {"address": ADDRESS, "cpus": 1, "memoryMb": 100}
AUTH = {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": os.urandom(32).hex()}


class Node:
    """Has room for two agents, and a home folder that tells its processes from all others."""

    def __init__(self, folder, address, *options):
        self.home = folder / address
        self.home.mkdir()
        self._log = folder / f"{address}.log"
        self._env = {
            "PATH": os.defpath,
            "HOME": str(self.home),
            "NODE": address,
            "RAY_TMPDIR": str(folder),
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_memory_monitor_refresh_ms": "0",
            **AUTH,
        }
        self._argv = [
            *(Path(sys.executable).with_name("ray"), "start", "--block", "--disable-usage-stats"),
            *(f"--node-ip-address={address}", "--num-cpus=2", "--num-gpus=0", f"--memory={1 << 30}"),
            *(f"--object-store-memory={80 << 20}", *options),
        ]

    def start(self):
        with open(self._log, "w") as log:
            self._process = subprocess.Popen(
                self._argv, env=self._env | {"PYTHONUNBUFFERED": "1"}, stdout=log, stderr=log, cwd=self.home
            )
        until(self._is_ready)

    def _is_ready(self):
        assert self._process.poll() is None, self._log.read_text()
        return "Ray runtime started" in self._log.read_text()

    def remove(self):
        """Ends only the node's raylet. Whatever ran there has to notice."""
        children = psutil.Process(self._process.pid).children()
        (raylet,) = [process for process in children if process.name() == "raylet"]
        raylet.kill()

    def end(self):
        if self._process.poll() is None:
            kill(*psutil.Process(self._process.pid).children(recursive=True))
        self._process.kill()
        self._process.wait()
        kill(*living_in(self.home))


@pytest.fixture(scope="module")
def nodes():
    folder = Path(tempfile.mkdtemp(prefix="ray-"))  # short, for Ray's sockets
    head = Node(folder, HEAD, "--head", "--port=6379", "--include-dashboard=false")
    ports = ["--min-worker-port=20000", "--max-worker-port=20999", "--dashboard-agent-listen-port=0"]
    worker = Node(folder, WORKER, f"--address={ADDRESS}", '--resources={"licence": 1}', *ports)
    started = []
    try:
        for node in (head, worker):
            started.append(node)
            node.start()
        yield {HEAD: head, WORKER: worker}
    finally:
        for node in started:
            node.end()
        shutil.rmtree(folder, ignore_errors=True)


@pytest.fixture
def config(nodes, monkeypatch):
    for name, value in AUTH.items():
        monkeypatch.setenv(name, value)
    hosts = {"pool": {"ray": POOL}, "licensed": {"ray": POOL | {"resources": {"licence": 1}}}}
    return {"defaultHarness": "scripted", "permissionPolicy": "approve-all", "hosts": hosts}


def node_of(client, session):
    return client.ask(session, "sh echo $NODE$OURS$RAY_AUTH_TOKEN").text.strip()


def all_hosts(nodes):
    return [host for node in nodes.values() for host in living_in(node.home, "acpmux_actors.host")]


def test_room_is_asked_for_refused_given_back_and_found_on_the_same_node(client, nodes):
    client.new("lead", capacity=1)
    client.new("a", host="licensed", env={"OURS": "secret"})
    assert node_of(client, "a") == WORKER
    reply = client.ask("lead", 'call Agent {"name": "b", "message": "hi", "host": "licensed"}').text
    assert "no room for 1 CPU, 100 MB of memory, 1 licence" in reply
    assert client.set_capacity("lead").active == 0

    configure(client, idleAgentMs=0)
    client.ask("a", "echo remember")
    until(lambda: not all_hosts(nodes))
    client.new("b", host="licensed")  # the room that `a` had
    until(lambda: not all_hosts(nodes))

    # Without the licence, only its history ties it to the worker.
    configure(client, hosts={"licensed": {"ray": POOL}})
    assert node_of(client, "a") == WORKER
    assert "remember" in client.ask("a", "recall").text
    until(lambda: not all_hosts(nodes))
    configure(client, hosts={"licensed": {"ray": POOL | {"memoryMb": 2048}}})
    with pytest.raises(Refusal, match=f"node {WORKER} has no room"):
        client.ask("a", "hi")


@pytest.mark.parametrize("node", [HEAD, WORKER])
def test_a_fork_and_a_child_in_a_worktree_go_to_the_node_that_has_their_files(client, nodes, node, tmp_path):
    small = POOL | {"cpus": 0.1}
    configure(client, hosts={"pool": {"ray": small | {"resources": {f"node:{node}": 0.01}}}})
    client.new("a", host="pool", cwd=new_repo(tmp_path / "repository", {"file": ""}), worktree=True)
    configure(client, hosts={"pool": {"ray": small}})
    client.new("child", parent="a")
    client.fork("a", "fork")
    assert [node_of(client, session) for session in ("a", "a/child", "fork")] == [node] * 3


def test_agents_outlive_a_killed_daemon_and_a_stop_leaves_none(client, nodes, gates):
    client.new("a", f"stream 200\n{gates.stop_at('a')}\nstream 200\nsh acpmux --json ls", host="pool")
    gates.reached("a")
    daemon = psutil.Process(client.status().pid)
    assert not any("/ray/" in each.path for each in daemon.memory_maps())
    daemon.kill()
    gates.open("a")
    assert client.wait("a").state == "done"
    assert said(client, "a").split()[:400] == [*map(str, range(200))] * 2
    assert '"sessions"' in said(client, "a")
    assert outcomes(client, "a") == ["completed"]
    stop_daemon(LocalEndpoint(client.home))
    until(lambda: not all_hosts(nodes) and not any(living_in(node.home, AGENT) for node in nodes.values()))


def test_an_address_that_names_no_cluster_is_a_failed_start(client):
    configure(client, hosts={"pool": {"ray": {"address": "local"}}})
    assert "must name a running cluster" in failure_to_start(client, "a", host="pool")


@pytest.fixture
def worker_comes_back(nodes):
    yield
    nodes[WORKER].end()
    nodes[WORKER].start()


def test_a_board_waits_for_room_and_lands_though_a_node_is_removed(
    worker_comes_back, client, nodes, tmp_path
):
    tasks = "abcde"  # one more than the pool has room for
    client.new(
        "lead", cwd=(repo := project(tmp_path / "repo")), check="true", task_hosts=["pool"], capacity=5
    )
    work = tmp_path / "work"
    work.write_text(
        f"echo $NODE >$1; touch {tmp_path}/$NODE.$1; until [ -e {tmp_path}/go ]; do sleep 0.05; done"
    )
    client.add_tasks("lead", [{"name": name, "brief": f"sh sh {work} {name}\nfinish"} for name in tasks])
    until(lambda: len(list(tmp_path.glob("127.*"))) == 4)
    lost = [file.suffix[1:] for file in tmp_path.glob(f"{WORKER}.*")]
    assert len(lost) == 2

    nodes[WORKER].remove()
    until(lambda: not living_in(nodes[WORKER].home, AGENT))
    (tmp_path / "go").touch()
    assert client.wait("lead", tree=True).state == "done"
    client.merge("lead")
    assert [(repo / name).read_text() for name in tasks] == [f"{HEAD}\n"] * 5
    assert len(git(repo, "rev-list", "--merges", "--first-parent", "main").split()) == 5
    assert [outcomes(client, f"lead/{name}")[0] for name in lost] == ["interrupted"] * 2
    until(lambda: not all_hosts(nodes))


def test_a_removed_node_interrupts_its_turns_once_and_the_rest_go_on(client, nodes, gates):
    """Comes last, since it takes a node away."""
    lanes = ["a", "b", "c", "d"]
    client.new("lead", capacity=4)
    for lane in lanes:
        client.new(lane, f"sh echo $NODE\n{gates.stop_at(lane)}\necho done", parent="lead", host="pool")
    gates.reached(*lanes)
    until(lambda: all(said(client, f"lead/{lane}") for lane in lanes))
    on = {node: [lane for lane in lanes if said(client, f"lead/{lane}").strip() == node] for node in nodes}
    assert [len(each) for each in on.values()] == [2, 2]
    client.new("waiting", parent="lead")
    assert client.send("lead/waiting", "echo my turn").delivery == "waits_for_slot"

    nodes[WORKER].remove()
    assert client.wait("lead/waiting").state == "done"
    until(lambda: client.set_capacity("lead").active == 2)
    until(lambda: not living_in(nodes[WORKER].home, AGENT))
    for lane in on[HEAD]:
        gates.open(lane)
    client.wait("lead", tree=True)

    assert reporters(client, "lead") == [f"lead/{lane}" for lane in [*lanes, "waiting"]]
    for node, outcome in ((HEAD, "completed"), (WORKER, "interrupted")):
        assert [outcomes(client, f"lead/{lane}") for lane in on[node]] == [[outcome]] * 2
    assert client.set_capacity("lead").active == 0
    with pytest.raises(Refusal, match=f"node {WORKER} has left the cluster"):
        client.ask(f"lead/{on[WORKER][0]}", "hi")
