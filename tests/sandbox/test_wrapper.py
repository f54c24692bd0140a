"""The wrapper by itself, and what it would ask of macOS."""

import json
import os
import subprocess
import sys

import pytest

from acpmux_actors.host.sandbox import confining, wrapper
from acpmux_actors.system.home import Home

PROFILE = """\
(version 1)
(allow default)
(deny signal)
(allow signal (target same-sandbox))
(deny appleevent-send)
(deny lsopen)
(deny job-creation)
(deny user-preference-write)
(deny file-write*)
(allow file-write-data
    (literal "/dev/null" "/dev/zero" "/dev/tty" "/dev/ptmx" "/dev/dtracehelper")
    (regex #"^/dev/(ttys[0-9]+|fd/[0-9]+)$"))
(allow file-write* (subpath (param "W0")))
(allow file-write* (subpath (param "W1")))
(deny file-write-unlink (literal (param "W0")))
(deny file-write-unlink (literal (param "W1")))
"""


@pytest.fixture
def run(tmp_path):
    for name in ("home", "own"):
        (tmp_path / name).mkdir()

    def run(*argv, **variables):
        own, env = str(tmp_path.resolve() / "own"), {"PATH": os.environ["PATH"]} | variables
        argv, env = confining.confined(Home(tmp_path / "home"), [own], list(argv), env, own)
        return subprocess.run(argv, env=env, cwd="/", capture_output=True, text=True)

    return run


def test_the_program_gets_exactly_its_variables_and_the_usual_signals(run):
    assert sorted(run("env", ODD="a=b").stdout.split()) == ["ODD=a=b", f"PATH={os.environ['PATH']}"]
    ran = run("sh", "-c", "yes | head -1")
    assert (ran.stdout, ran.stderr) == ("y\n", "")


def test_nothing_that_its_variables_or_directory_name_is_loaded_first(run, tmp_path):
    for name in ("sitecustomize", "json"):
        (tmp_path / f"own/{name}.py").write_text(f"open({str(tmp_path / 'escaped')!r}, 'w')")
    ran = run("true", PYTHONPATH=str(tmp_path / "own"), LD_PRELOAD="no-such-library.so")
    assert ran.returncode == 0
    assert ran.stderr.count("no-such-library.so") <= 1  # the complaint of `true` alone
    assert not (tmp_path / "escaped").exists()


@pytest.mark.parametrize(
    "attempt",
    [
        "os.truncate('../kept', 0)",
        "os.rename('../kept', 'taken')",
        "os.link('../kept', 'link'); open('link', 'w')",
        "os.symlink('../kept', 'link'); open('link', 'w')",
        "os.rename('../own', '../moved')",
    ],
)
def test_no_other_way_of_writing_gets_out(run, tmp_path, attempt):
    (tmp_path / "kept").write_text("kept")
    assert "Error" in run(sys.executable, "-c", f"import os; {attempt}").stderr
    assert (tmp_path / "kept").read_text() == "kept"
    assert (tmp_path / "own").is_dir()


def test_on_macos_paths_are_parameters_of_the_profile_and_the_wrapper_runs_again_inside():
    odd = '/Users/me/a "b") (allow default'
    rules = wrapper.Confinement(["/private/tmp/own", odd], "/Users/me/home", "/", "/")
    argv = wrapper.seatbelt_command(rules, ["agent", "--acp"])
    assert argv[:7] == [
        "/usr/bin/sandbox-exec",
        "-p",
        PROFILE,
        "-D",
        "W0=/private/tmp/own",
        "-D",
        f"W1={odd}",
    ]
    assert argv[7:] == wrapper.command(rules._replace(is_inside=True), ["agent", "--acp"])


def test_on_macos_a_sandbox_exec_that_confines_nothing_is_found_out(tmp_path):
    """The wrapper's second run, as sandbox-exec would start it."""
    rules = json.dumps(wrapper.Confinement([], str(tmp_path), "/", "/", is_inside=True))
    as_macos = f"import sys; sys.platform = 'darwin'; exec(open({wrapper.__file__!r}).read())"
    argv = [sys.executable, "-c", as_macos, rules, "/usr/bin/touch", tmp_path / "ran"]
    ran = subprocess.run(argv, capture_output=True, text=True)
    assert "was not refused" in str(confining.refusal(ran.returncode, ran.stderr))
    assert list(tmp_path.iterdir()) == []
