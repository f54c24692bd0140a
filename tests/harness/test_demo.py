"""`acpmux demo`: once for real, and its checks against logs that break each promise."""

import json
import re
import signal
from contextlib import suppress

import psutil
import pytest

from acpmux_actors.cli import output
from acpmux_actors.cli.commands import demo as command
from acpmux_actors.harness import Swarm
from acpmux_actors.harness.demo import scenario, scripts
from acpmux_actors.harness.demo.promises import figures, promises
from acpmux_actors.harness.demo.tally import Tally


@pytest.fixture
def scratch_dir(tmp_path):
    """Where the demo makes its home. Afterwards nothing of it may be left."""
    folder = tmp_path / "scratch"
    folder.mkdir()
    yield str(folder)
    left = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.environ().get("ACPMUX_HOME", "").startswith(str(folder)):
                left.append(process.cmdline())
    assert (left, list(folder.iterdir())) == ([], [])


def test_the_demo_shows_the_slots_the_notice_and_the_digest(scratch_dir, acpmux):
    text = acpmux("demo", env={"TMPDIR": scratch_dir, "ACPMUX_SESSION_TOKEN": "inherited"}).stdout
    assert re.search(r"(?s)of 10 in use.*Turn cap reached.*one digest of \d+ messages", text), text
    assert "30 lanes, at most 10 of 10 slots" in text
    assert "200 sent, 200 delivered" in text
    assert "\x1b" not in text


def test_ctrl_c_leaves_nothing(scratch_dir, acpmux):
    demo = acpmux.start("demo", env={"TMPDIR": scratch_dir})
    assert any("in use" in line for line in demo.stdout)
    demo.send_signal(signal.SIGINT)
    assert (demo.communicate()[1].strip(), demo.returncode) == ("", 130)


@pytest.fixture(scope="module")
def log():
    with Swarm() as swarm:
        swarm.script(scripts.SCRIPTS)
        scenario.play(swarm)
        events = [event for session in swarm.sessions() for event in swarm.events(session.name)]
        return sorted(events, key=lambda event: event.at)


def tally_of(events):
    tally = Tally()
    for event in events:
        tally.take(event)
    return tally


def last(log, kind, provenance=None):
    def matches(event):
        return (
            event.kind == kind and event.msg.get("_meta", {}).get("provenance", {}).get("kind") == provenance
        )

    return [event for event in log if matches(event)][-1]


def without(log, event):
    return [each for each in log if each is not event]


def twice(log, event):
    return [copy for each in log for copy in [each] * (1 + (each is event))]


def test_the_figures_come_from_the_log(log):
    tally = tally_of(log)
    assert all(promise.kept for promise in promises(tally))
    count = figures(tally)
    assert [count[key] for key in ("lanes", "peakSlots", "sent", "notices")] == [30, 10, 200, 1]
    assert 0 < count["steered"] < count["delivered"] == 200
    assert (
        figures(tally_of(without(log, last(log, "user_message", "subsession_message"))))["delivered"] == 199
    )


@pytest.mark.parametrize(
    ("damage", "kind", "provenance", "broken"),
    [
        (without, "slot_released", None, ["capacity"]),
        (without, "user_message", "subsession_message", ["once, in order", "one digest"]),
        (twice, "user_message", "subsession_message", ["once, in order", "one digest"]),
        (twice, "user_message", "turn_cap", ["only the notice"]),
        (twice, "queued", "lane_report", ["reported once"]),
    ],
)
def test_a_log_that_contradicts_a_promise_is_caught(log, damage, kind, provenance, broken):
    failed = [
        each.claim for each in promises(tally_of(damage(log, last(log, kind, provenance)))) if not each.kept
    ]
    assert len(failed) == len(broken), failed
    assert all(words in claim for words, claim in zip(broken, failed, strict=True))


@pytest.mark.parametrize("as_json", [False, True])
def test_a_broken_promise_is_shown_and_exits_1(log, as_json, monkeypatch, capsys):
    damaged = tally_of(twice(log, last(log, "user_message", "turn_cap")))
    monkeypatch.setattr(command, "play", lambda client, watch: damaged)
    monkeypatch.setattr(signal, "signal", lambda number, handler: None)
    monkeypatch.setattr(output, "as_json", lambda: as_json)
    assert command.demo.callback() == 1
    printed = capsys.readouterr().out
    if as_json:
        assert (json.loads(printed)["ok"], json.loads(printed)["notices"]) == (False, 2)
    else:
        assert "FAILED  Past the cap, only the notice got in" in printed
