"""Writes samples/format-N.sqlite3 for the current format: python -m tests.store.make_sample

Run it once for each new format. A sample that has been released never changes.
"""

import sqlite3
from contextlib import closing
from pathlib import Path

from acpmux_actors.harness import CheckRun, Swarm
from acpmux_actors.protocol.frames import PYTHON
from acpmux_actors.store.schema import FORMAT

SAMPLES = Path(__file__).with_name("samples")
IMAGE = {"type": "image", "mimeType": "image/png", "data": "aGk="}


def fill(swarm):
    swarm.announce("style", "Use tabs.")
    swarm.new("lead", cwd="/", capacity=3, coordinator=True, max_turns=50, max_tokens=90_000)
    swarm.call("session/set_mode", sessionId="lead", modeId="plan")
    first = "tokens 100\noffer accepted echo side result\noffer open echo later\necho héllo 🙂"
    swarm.ask("lead", first, prompt_id="finished")
    swarm.client("lead").announce("branch", "Work on main.")
    swarm.new("lane", "tokens 20\nsleep 60\nsend .. from the lane", parent="lead")

    swarm.cancel("lead")
    swarm.advance(minutes=1)
    swarm.send("lead", "from outside", from_agent="outsider", wake=False, prompt_id="outside")
    swarm.accept_offer(swarm.offers()[0].offer_id)

    swarm.configure(harnesses={"limited": {"argv": [PYTHON]}})  # so that its limit holds no other session
    swarm.new("failed", "context 900 gpt-5\nlimit 3600", cwd="/", harness="limited", model="large")
    swarm.new("busy", "cost 0.5\necho so far\nask Delete the cache", cwd="/")
    swarm.set_turn_cap("busy", 600_000)
    swarm.send("busy", [{"type": "text", "text": "from the person"}, IMAGE], prompt_id="person")
    swarm.announce("freeze", "Do not merge.", urgent=True)

    swarm.repository.checks["test"] = lambda files: CheckRun(
        1, "one fails", {"a": True, "b": False}, 60 * ("a" in files)
    )
    swarm.new("landing", check="test")
    swarm.add_tasks(
        "landing",
        [{"name": "a", "brief": "write a one\nfinish"}, {"name": "b", "brief": "x", "after": ["a"]}],
    )
    swarm.new("landed", "stream 2000 packed\nwrite c three\nfinish", worktree=True, worktrees=True)
    swarm.new("cleaned", worktree=True)

    swarm.new("wide", cwd="/")
    swarm.new("one", parent="wide")
    swarm.new("two", parent="wide")
    swarm.world.daemon.engine.runtime.slice_sessions = 1

    swarm.new("unsent", cwd="/")
    swarm.world.revival_ms = 60_000
    swarm.crash_daemon_at("before send")
    with swarm.racing():
        raw = swarm.raw()
        raw.request("session/prompt", sessionId="unsent", prompt=[{"type": "text", "text": "go"}])
        raw.request("_acpmux/clean", sessionId="cleaned")
        raw.request("_acpmux/cancel", sessionId="wide", tree=True)
    swarm.advance(seconds=1)


def write(path):
    with Swarm(0) as swarm:
        fill(swarm)
        swarm.check()
        swarm.world.disk.commit()
        swarm.world.disk.execute("VACUUM INTO ?", (str(path),))
    with closing(sqlite3.connect(path)) as db:
        db.executescript("PRAGMA page_size = 1024; VACUUM; PRAGMA journal_mode = WAL")


if __name__ == "__main__":
    write(SAMPLES / f"format-{FORMAT}.sqlite3")
