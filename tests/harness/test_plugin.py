"""The plugin as another project meets it: installed, in a pytest of its own."""

import subprocess
import sys

import pytest

PROJECT = """
import os
import pytest

@pytest.mark.seeds(3)
def test_closure(swarm):
    greeting = "hello"

    async def lead(turn):
        if turn.number == 1:
            await turn.spawn("lane", "work 300")
        turn.note(os.getpid())
        return greeting

    swarm.script({"lead": lead})
    swarm.new("lead", "go")
    swarm.crash_daemon()
    assert swarm.wait("lead", tree=True).text == greeting
    assert swarm["lead"].texts == ["go", "worked 300 s"]
    print("in another process" if os.getpid() not in swarm["lead"].notes else "in memory")

def test_power(swarm):
    swarm.lose_power()

@pytest.mark.virtual
def test_marked(swarm):
    pass
"""

FAILING = """
import pytest

@pytest.mark.seeds(3)
def test_assertion(swarm):
    swarm.new("solo", "work 90")
    swarm.wait("solo")
    assert swarm.seed != 2

def test_script(swarm):
    async def solo(turn):
        assert turn.text == "stop"

    swarm.script({"solo": solo})
    swarm.new("solo", "go")
"""


@pytest.fixture
def run(tmp_path):
    def run(source, *options):
        (tmp_path / "test_project.py").write_text(source)
        plugins = ["--disable-plugin-autoload", "-p", "acpmux"]  # the others would only cost time
        command = [sys.executable, "-m", "pytest", "-q", "--strict-markers", *plugins, *options]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout

    return run


def test_a_failure_prints_its_seed_and_a_transcript(run):
    output = run(FAILING)
    assert "2 failed, 2 passed" in output
    assert "swarm, seed 2 (replay with --swarm-seed=2)" in output
    assert "0:01:30.000  solo  turn 1 ends (end_turn): worked 90 s" in output
    assert "The script of solo failed" in output


def test_options_choose_the_seeds(run):
    output = run(PROJECT, "--swarm-seed=7", "--swarm-seeds=2", "-rP", "-k", "closure")
    assert [f"[seed{seed}]" in output for seed in (0, 7, 8, 9)] == [False, True, True, False]
    assert "in memory" in output


def test_the_same_scripts_run_as_real_processes(run):
    output = run(PROJECT, "--swarm-live", "-rP")
    assert "1 passed, 2 skipped" in output, output
    assert "in another process" in output


@pytest.mark.parametrize("module", ["plugin", "agent.process"])
def test_what_loads_in_every_pytest_and_every_agent_is_light(module):
    code = f"import sys, acpmux_actors.harness.{module}; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    heavy = {"asyncio", "msgspec", "msgpack", "pykka", "psutil", "sqlite3"}
    assert heavy.isdisjoint(loaded.stdout.split())
