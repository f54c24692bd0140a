import json
import sys

import pytest

from acpmux_actors import cli
from acpmux_actors.core.mailbox import Mailbox


@pytest.mark.slow
def test_seeds_replay_exactly_under_other_hashing_and_in_other_processes(acpmux):
    seeds = "simulate", "--seed", 40, "--seeds", 6, "--transcript"
    here = acpmux.json(*seeds, env={"PYTHONHASHSEED": "1"})
    there = acpmux.json(*seeds, "--jobs", 2, env={"PYTHONHASHSEED": "2"})
    assert here["ok"]
    assert list(here["transcripts"]) == [str(seed) for seed in range(40, 46)]
    assert len(set(here["transcripts"].values())) == 6
    del here["seedsPerCpuSecond"], there["seedsPerCpuSecond"]
    assert here == there


@pytest.fixture
def simulate(monkeypatch, capsys):
    """Runs the command in this process, where a bug can be planted."""

    def run(*args):
        monkeypatch.setattr(sys, "argv", ["acpmux", "simulate", *map(str, args)])
        return cli.main(), capsys.readouterr().out

    monkeypatch.setattr("gc.freeze", lambda: None)
    monkeypatch.setattr("acpmux_actors.cli.output._json", False)
    return run


def test_a_run_that_passes_says_what_happened(simulate):
    code, printed = simulate("--seed", 3)
    assert code == 0
    assert "daemon dies before commit" in printed
    assert printed.splitlines()[-1].startswith("1 seed passed")


def test_a_failure_gives_its_seed_and_transcript_and_replays_alone(simulate, monkeypatch):
    monkeypatch.setattr(Mailbox, "claim", lambda self: None)
    code, printed = simulate("--seed", 3, "--seeds", 2, "--json")
    result = json.loads(printed)
    first = result["failures"][0]
    assert (code, result["ok"], first["seed"]) == (1, False, 3)

    code, printed = simulate("--seed", 3)
    assert code == 1
    assert f'Seed 3 fails "{first["check"]}": {first["complaint"]}' in printed
    assert "\n".join(result["transcripts"]["3"].splitlines()[-10:]) in printed
    assert printed.endswith("Replay: acpmux simulate --seed 3 --transcript\n")


@pytest.mark.parametrize("option", ["--seeds=0", "--seed=-1", "--jobs=many"])
def test_a_bad_number_is_a_usage_error(simulate, option):
    assert simulate(option) == (2, "")
