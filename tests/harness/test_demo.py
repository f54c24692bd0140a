"""`acpmux demo`: once for real, and its checks against logs that break each promise."""

import json
import re
import signal
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from acpmux_actors import scratch
from acpmux_actors.cli import output
from acpmux_actors.cli.commands import demo as command
from acpmux_actors.harness import Swarm
from acpmux_actors.harness.demo import scenario, scripts
from acpmux_actors.harness.demo.landing import evidence
from acpmux_actors.harness.demo.landing import scenario as landing
from acpmux_actors.harness.demo.promises import figures, promises
from acpmux_actors.harness.demo.tally import DemoTally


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


def test_the_demo_shows_the_swarm_and_the_landing_whatever_git_is_set_to(scratch_dir, acpmux, tmp_path):
    (person := tmp_path / "person").mkdir()
    (person / "ignore").write_text("*.py\n")
    (person / ".gitconfig").write_text(
        f"[user]\nuseConfigOnly=true\n[commit]\ngpgSign=true\n[core]\nexcludesFile={person}/ignore\n"
    )
    env = {"TMPDIR": scratch_dir, "ACPMUX_SESSION_TOKEN": "inherited", "HOME": str(person)}
    text = acpmux("demo", env=env | {"GIT_DIR": str(person)}).stdout
    assert sorted(path.name for path in person.iterdir()) == [".gitconfig", "ignore"]
    assert (text.count(" landed as "), text.count(" sent back: ")) == (12, 3)
    assert "main: 13 tests pass, 0 fail" in text
    assert re.search(r"(?s)of 10 in use.*Turn cap reached.*one digest of \d+ messages", text), text
    assert "30 agents, at most 10 of 10 slots" in text
    assert "200 sent, 200 delivered" in text
    assert "\x1b" not in text


@pytest.mark.parametrize("sign", ["in use", "landed as"])
def test_ctrl_c_leaves_nothing(scratch_dir, acpmux, sign):
    demo = acpmux.start("demo", env={"TMPDIR": scratch_dir})
    assert any(sign in line for line in demo.stdout)
    demo.send_signal(signal.SIGINT)
    assert (demo.communicate()[1].strip(), demo.returncode) == ("", 130)


def test_a_history_or_a_log_that_contradicts_the_landing_is_caught(monkeypatch):
    def broken(*facts):
        return [each.claim for each in evidence.promises(evidence.gather(*facts)) if not each.kept]

    monkeypatch.setattr(landing, "gather", lambda *facts: facts)
    with scratch(scenario.CONFIG, keep_worktrees=False) as client:
        project, board, log = landing.land(client)
        assert broken(project, board, log) == []
        unchecked = [event for event in log if event is not last(log, "check_finished")]
        assert broken(project, board, unchecked) == ["Every result had passed the check"]
        board.tasks[0].after.append(board.tasks[-1].name)
        assert broken(project, board, log) == ["Each began on top of what it came after"]
        board.tasks[0].after.pop()
        project.git("rm", "-q", "shop/money.py")
        Path(project.path, "README.md").write_text("# Shop\n")
        project.git("commit", "-qa", "--amend", "--no-edit")
        assert broken(project, board, log) == [
            "A conflict went back, and lost no line",
            "One green branch is left",
        ]


@pytest.fixture(scope="module")
def log():
    with Swarm() as swarm:
        swarm.script(scripts.SCRIPTS)
        scenario.play(swarm)
        events = [event for session in swarm.sessions() for event in swarm.events(session.name)]
        return sorted(events, key=lambda event: event.at)


def tally_of(events):
    tally = DemoTally()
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
    monkeypatch.setattr(command.shutil, "which", lambda program: None)
    monkeypatch.setattr(signal, "signal", lambda number, handler: None)
    monkeypatch.setattr(output, "as_json", lambda: as_json)
    assert command.demo.callback(web=False) == 1
    printed = capsys.readouterr().out
    if as_json:
        assert (json.loads(printed)["ok"], json.loads(printed)["notices"]) == (False, 2)
    else:
        assert "FAILED  Past the cap, only the notice got in" in printed
