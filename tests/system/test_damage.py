"""A damaged log, a huge one, or a wild agent costs no other session anything."""

import shutil
import sqlite3
import sys
import time
from contextlib import closing

import pytest

from acpmux_actors.cli.doctor.files import check_store
from acpmux_actors.store.schema import PAGE_BYTES
from tests.rig.waiting import until
from tests.store.make_sample import SAMPLES
from tests.system.site import MIB, only_linux
from tests.system.test_full_disk import Tmpfs


def fill_log(site, name, updates, size):
    (site.folder / "gate").touch()
    site.new(name, f"{updates} {size} {site.folder / 'gate'}")
    assert site.client.wait(name).state == "done"


def zero_page(site, holding):
    path = site.home / "store.sqlite3"
    data = bytearray(path.read_bytes())
    start = data.index(holding) // PAGE_BYTES * PAGE_BYTES
    with open(path, "r+b") as file:
        file.seek(start)
        file.write(bytes(PAGE_BYTES))


def store_finding(site):
    return check_store(site.client.home)[0]


@pytest.fixture
def damaged(site):
    """`hurt` is in a turn, and a page in the middle of what that has said is zeroed."""
    site.new("other", "echo fine")
    site.new("hurt", "\n".join([*(f"echo line-{n:03}-{'x' * 300}\nsleep 0.001" for n in range(100)), "hang"]))
    until(lambda: "line-099" in site.said("hurt")[0])
    site.client.send("hurt", "echo waited", steer=False)
    site.client.call("_acpmux/shutdown", keepAgents=True)
    until(lambda: not site.running("daemon"))
    with closing(sqlite3.connect(site.home / "store.sqlite3")) as db:
        rows = [row for (row,) in db.execute("SELECT entries FROM events") if b"line-050" in row]
    zero_page(site, next(row for row in rows if b"agent_message_chunk" in row)[:200])


def test_a_damaged_log_loses_only_that_page(site, damaged):
    assert store_finding(site).status == "problem"
    assert site.client.ask("other", "echo still fine").text == "still fine"
    said = site.said("hurt")[0]
    assert "line-050" not in said and said.count("line-") > 80

    site.client.cancel("hurt")
    site.client.resume("hurt")
    assert site.client.wait("hurt").text == "waited"
    assert store_finding(site).status == "note"
    site.acpmux("session", "rm", "hurt")
    assert [each.name for each in site.client.sessions()] == ["other"]


def test_doctor_finds_damage_that_the_running_daemon_has_not_met_and_its_remedy_works(site):
    site.new("solo", "echo needle")
    fill_log(site, "firehose", 50, 10_000)
    site.client.ask("solo", "echo later")
    site.acpmux("daemon", "restart")
    with closing(sqlite3.connect(f"file:{site.home}/store.sqlite3?immutable=1", uri=True)) as db:
        (row,) = db.execute("SELECT entries FROM events WHERE length(entries) > 10000 LIMIT 1").fetchone()
    data = (site.home / "store.sqlite3").read_bytes()
    zero_page(site, next(part for at in (5_000, 5_100) if (part := row[at : at + 50]) in data))
    finding = store_finding(site)
    assert finding.status == "problem"
    site.acpmux(*finding.remedy.split("`")[1].split()[1:])
    assert store_finding(site).status == "note" and site.said("solo")[-1] == "later"


NESTING = """
import json, sys
def say(**message): print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)
for line in sys.stdin:
    request = json.loads(line)
    if request.get("method") == "session/prompt":
        for depth in range(900, 1000, 2):
            deep = "[" * depth + "]" * depth
            call = '{"sessionUpdate":"tool_call","toolCallId":"%d","rawInput":%s}' % (depth, deep)
            print('{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"s","update":%s}}' % call)
        chunk = {"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": "said"}}
        say(method="session/update", params={"sessionId": "s", "update": chunk})
        prompt = request["id"]
    elif request.get("method") == "session/cancel":
        say(id=prompt, result={"stopReason": "cancelled"})
    elif "id" in request:
        say(id=request["id"], result={"protocolVersion": 1, "sessionId": "s"})
"""


def test_tool_calls_of_any_depth_survive_a_restart(site):
    site.configure(harnesses={"nesting": {"argv": [sys.executable, "-c", NESTING]}})
    site.new("other")
    site.new("deep", "go", harness="nesting")
    until(lambda: site.client.info("deep").last_line == "said")
    site.acpmux("daemon", "restart")
    assert site.client.ask("other", "echo fine").text == "fine"
    assert "said" in site.acpmux("session", "tail", "deep").stdout
    site.acpmux("session", "rm", "deep")


def slowest_turn(site, while_true):
    seconds = []

    def take_turn():
        began = time.monotonic()
        site.client.ask("other", "echo fine")
        seconds.append(time.monotonic() - began)
        return not while_true()

    until(take_turn)
    return max(seconds)


@pytest.mark.parametrize("line", ["y", '{"level":"info"}', '{"level": "info", "message": "a longer line"}'])
def test_a_flood_of_noise_holds_up_nobody_and_fills_no_store(site, line):
    site.configure(harnesses={"noisy": {"argv": ["yes", line]}})
    site.new("other", "echo ready")
    site.acpmux.start("new", "-n", "noisy", "-m", "noisy")
    until(lambda: any(each.name() == "yes" for each in site.host.children()))
    end = time.monotonic() + 3
    assert slowest_turn(site, lambda: time.monotonic() < end) < 2
    assert (site.home / "store.sqlite3").stat().st_size < 8 * MIB


@pytest.mark.parametrize("made_by", ["this version", "the release"])
def test_removing_a_big_log_holds_up_nobody_and_gives_its_space_back(site, made_by):
    path = site.home / "store.sqlite3"
    if made_by == "the release":
        shutil.copy(SAMPLES / "format-1.sqlite3", path)
    fill_log(site, "firehose", 56, MIB)
    site.new("other", "echo ready")
    assert path.stat().st_size > 30 * MIB

    site.client.remove("firehose")
    assert slowest_turn(site, lambda: path.stat().st_size > 4 * MIB) < 2
    assert site.said("other")[0].startswith("ready")


@only_linux
def test_removing_a_big_log_needs_little_room(site):
    disk = Tmpfs(site)
    fill_log(site, "firehose", 56, MIB)
    site.new("other")
    disk.fill(leaving=8 * MIB)
    site.client.remove("firehose")
    until(lambda: disk.free_bytes() > 40 * MIB)
    assert site.client.ask("other", "echo fine").text == "fine"
