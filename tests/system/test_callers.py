"""Who counts as the person, and what an agent's own `acpmux` commands may do."""

import json
import os
import shlex
import stat
import sys

import psutil
import pytest

from tests.rig.processes import kill, processes_of
from tests.rig.waiting import until
from tests.system.examples import EXAMPLES
from tests.system.site import Site, only_linux

RAISE_CAPACITY = "acpmux session capacity lead 99"
SECRET = "value-7f3a9c-of-a-variable"


def test_an_agent_is_no_person_with_its_token_a_false_one_or_none(site):
    site.new("lead")
    for disguise in ("", "ACPMUX_SESSION_TOKEN=false", 'env -i PATH="$PATH" ACPMUX_HOME="$ACPMUX_HOME"'):
        assert site.sh("lead", f"{disguise} {RAISE_CAPACITY}").endswith("exit 5")
    assert site.client.set_capacity("lead").capacity == 10


def test_mail_from_an_agent_without_its_token_still_bears_its_name(site):
    site.new("lead")
    site.new("other", shared=True)
    site.sh("lead", "env -u ACPMUX_SESSION_TOKEN acpmux send other --from somebody hello")
    site.client.wait("other")
    assert [(each.kind, each.sender) for each in site.journal("other", "mail")] == [
        ("outside message", "lead")
    ]


@only_linux
@pytest.mark.parametrize("restart", [False, True])
def test_an_agents_orphan_that_cut_every_tie_is_no_person(site, restart):
    site.new("lead")
    orphan = (
        f"until test -e gate; do sleep 0.05; done; {RAISE_CAPACITY}; echo $? > code.new; mv code.new code"
    )
    bare = 'env -i PATH="$PATH" ACPMUX_HOME="$ACPMUX_HOME"'
    site.sh("lead", f"({bare} setsid sh -c {shlex.quote(orphan)} > /dev/null 2>&1 &)")
    if restart:
        kill(site.daemon)
        site.client.status()
    (site.project / "gate").touch()

    until((site.project / "code").exists)
    assert (site.project / "code").read_text() == "5\n"


def test_an_agent_is_the_person_of_a_scratch_home(site):
    site.new("lead")
    inner = f"ACPMUX_HOME={site.folder / 'inner'} acpmux"
    steps = ["new -m scripted -n test > /dev/null", "--json session capacity test 3"]
    printed = site.sh(
        "lead", " && ".join(f"{inner} {step}" for step in steps) + f"; {inner} daemon stop > /dev/null"
    )
    assert json.loads(printed)["capacity"] == 3
    assert [session.name for session in site.client.sessions()] == ["lead"]


def test_an_agent_is_refused_all_that_only_the_person_may_do(site):
    allowed = {"status", "sessions", "info", "last", "events", "attach", "detach", "watch", "wait", "pending"}
    allowed |= {
        "forum/rules",
        "forum/announce",
        "offer",
        "offers",
        "queue_remove",
        "tasks",
        "add_tasks",
        "update_task",
    }
    allowed |= {"initialize", "session/new", "session/list", "session/prompt", "_session/steering"}
    allowed |= {"session/load", "session/resume", "search", "diff", "models", "tree_events", "is_merged"}

    site.new("lead")
    site.new("target")
    calls = {m: params for m, params in EXAMPLES.items() if m.removeprefix("_acpmux/") not in allowed}
    calls = {
        m: params | ({"sessionId": "target"} if "sessionId" in params else {}) for m, params in calls.items()
    }
    calls["_acpmux/forum/announce"] = {"key": "k", "text": "rule", "urgent": True}
    (site.project / "attempt.py").write_text(ATTEMPT)
    (site.project / "calls.json").write_text(json.dumps(calls))

    reasons = json.loads(site.sh("lead", f"env -u ACPMUX_SESSION_TOKEN {sys.executable} attempt.py"))
    assert reasons == dict.fromkeys(calls, "permission.person_required")


ATTEMPT = """
import json
from acpmux_actors import Client
from acpmux_actors.core.errors import Refusal

reasons = {}
for method, params in json.load(open("calls.json")).items():
    try:
        reasons[method] = Client().call(method, **params)
    except Refusal as refusal:
        reasons[method] = refusal.reason
print(json.dumps(reasons))
"""


def test_a_tree_gets_the_environment_of_the_command_that_made_its_root(site):
    site.acpmux("daemon", "start", env={"WHOSE": "daemon"})
    site.acpmux("new", "-n", "lead", env={"WHOSE": "command"})
    site.wire().attempt("session/new", cwd="/", _meta={"acpmux": {"name": "bare"}})
    site.sh("lead", "WHOSE=agent acpmux new -n child")

    assert [site.sh(name, "echo $WHOSE") for name in ("lead", "lead/child", "bare")] == [
        "command\n",
        "command\n",
        "daemon\n",
    ]
    site.acpmux("daemon", "restart")
    site.client.ask("lead", "spawn later sh echo $WHOSE")
    assert site.client.wait("lead/later").text == "command\n"


def test_secrets_stay_in_memory_and_the_home_is_its_owners_alone(tmp_path):
    site = Site(tmp_path, home="a home with spaces/" + "and a long path " * 8 + "é")
    umask = os.umask(0)
    try:
        site.home.chmod(0o777)
        site.acpmux("new", "-n", "lead", "spawn child list; hang", env={"API_KEY": SECRET})
        until(lambda: site.journal("lead/child", "result"))
        site.acpmux("daemon", "restart", env={"API_KEY": SECRET})
        assert "lead/child" in site.sh("lead", "acpmux ls")
        agents = [psutil.Process(site.client.info(name).pid) for name in ("lead", "lead/child")]
        secrets = [agent.environ()[name] for agent in agents for name in ("API_KEY", "ACPMUX_SESSION_TOKEN")]
        assert secrets[::2] == [SECRET] * 2

        processes = processes_of(site.client)
        texts = {f"process {each.pid}": " ".join(each.cmdline()).encode() for each in processes}
        texts |= {str(path): path.read_bytes() for path in site.home.rglob("*") if path.is_file()}
        for name in ("lead", "lead/child"):
            texts[name] = json.dumps([site.client.events(name), site.client.info(name)]).encode()
        assert str(site.home / "store.sqlite3") in texts
        assert [
            where for where, text in texts.items() if any(each.encode() in text for each in secrets)
        ] == []

        assert [found for each in processes for found in each.net_connections("inet")] == []
        sockets = [path for path in site.home.rglob("*") if path.is_socket()]
        assert site.home / "acpmux.sock" in sockets
        for path in (site.home, site.home / "store.sqlite3", *sockets):
            assert stat.S_IMODE(path.stat().st_mode) & 0o077 == 0, path
    finally:
        os.umask(umask)
        site.close()


def test_a_session_that_an_agents_command_makes_is_its_child_within_the_trees_bounds(site):
    site.new("lead", capacity=2)
    site.sh("lead", "acpmux run -n helper 'echo helped' > reply")
    assert (site.project / "reply").read_text() == "helped\n"
    site.client.wait("lead", tree=True)
    site.sh("lead", "acpmux new -n idle")
    assert site.client.info("lead/idle").parent == "lead"
    assert site.client.set_capacity("lead").active == 0

    site.new("other")
    (site.project / "way-out").symlink_to(site.folder)
    for option in ("--cwd ..", "--cwd way-out", "--parent other", "--capacity 50", "--policy approve-edits"):
        assert "\nexit " in site.sh("lead", f"acpmux new -n escapee {option}"), option
    assert [each.name for each in site.client.sessions()] == ["lead", "lead/helper", "lead/idle", "other"]


def test_an_agents_wait_gives_up_when_it_holds_the_slot_that_it_waits_for(site):
    site.new("lead", capacity=1)
    site.new("a", parent="lead", cwd=None)
    site.sh("lead/a", "acpmux new -n b")

    waited = site.sh(
        "lead/a", "acpmux send lead/a/b 'echo ran' > /dev/null; acpmux --json wait lead/a/b; true"
    )
    assert json.loads(waited)["state"] == "capacity"
    assert site.client.wait("lead", tree=True).state == "done"
    assert site.said("lead/a/b") == ["ran"]

    assert "capacity" in site.sh("lead/a", "acpmux --json run -n c 'echo ran'")
    assert site.client.wait("lead", tree=True).state == "done"


def test_an_agents_wait_on_itself_or_an_ancestor_does_not_hang(site):
    site.new("lead", "hang")
    site.new("a", parent="lead", cwd=None)
    for target in ("lead/a", "lead"):
        assert site.sh("lead/a", f"acpmux wait {target}").endswith("exit 1")
    assert json.loads(site.sh("lead/a", "acpmux --json wait lead --tree"))["state"] == "done"  # the rest is
