"""The committed tree, installed as a user would install it."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from acpmux_actors.system.home import without_session
from tests.system.site import only_full

CHECKOUT = Path(__file__).resolve().parents[2]

from_git = pytest.mark.skipif(not (CHECKOUT / ".git").exists(), reason="needs the repository")


@only_full
@from_git
def test_the_source_archive_is_whole_and_its_tests_run(tmp_path):
    def run(*argv, cwd=tmp_path):
        env = {key: value for key, value in without_session(os.environ).items() if "PYTEST" not in key}
        done = subprocess.run(argv, cwd=cwd, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    run("git", "clone", "-q", CHECKOUT, "clone")
    run(sys.executable, "-m", "pip", "install", "-q", "--target", "tools", "build")
    run(sys.executable, "-m", "build", "--sdist", "--outdir", tmp_path, "../clone", cwd=tmp_path / "tools")
    (archive,) = tmp_path.glob("acpmux_actors-*.tar.gz")
    run("tar", "-xzf", archive)
    unpacked = tmp_path / archive.name.removesuffix(".tar.gz")

    committed = run("git", "ls-files", cwd=tmp_path / "clone").splitlines()
    assert [name for name in committed if not (unpacked / name).exists()] == []
    assert "Classifier: Typing :: Typed" in (unpacked / "PKG-INFO").read_text()
    # Those that read files beside the code. The script makes its own environment, from the archive.
    tests = "tests/manual/test_links.py", "tests/store/test_samples.py", "tests/golden"
    assert " passed" in run("bin/test", "-q", "-n0", *tests, cwd=unpacked)


@only_full
@from_git
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_a_clean_install_runs_the_demo(tmp_path, source):
    env = {key: value for key, value in without_session(os.environ).items() if not key.startswith("PYTHON")}
    env |= {"ACPMUX_HOME": str(tmp_path / "home"), "PATH": os.defpath}

    def run(*argv):
        done = subprocess.run(argv, cwd=tmp_path, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    programs = tmp_path / "a venv" / "bin"
    run(sys.executable, "-m", "venv", programs.parent)
    package = f"git+{CHECKOUT.as_uri()}"
    if source == "wheel":
        run(programs / "pip", "wheel", "--no-deps", "--wheel-dir", "dist", package)
        (package,) = (tmp_path / "dist").glob("acpmux_actors-*-py3-none-any.whl")
    run(programs / "pip", "install", package)

    assert "Turn cap reached" in run(programs / "acpmux", "demo")
    assert not (tmp_path / "home").exists()
    (installed,) = programs.parent.glob("lib/*/site-packages/acpmux_actors")
    committed = run("git", "-C", CHECKOUT, "ls-tree", "-r", "--name-only", "HEAD:acpmux_actors").splitlines()
    assert [name for name in committed if not (installed / name).exists()] == []


@only_full
@pytest.mark.parametrize("versions", ["pytest==6.2.5 pluggy==0.13.1", "pytest==7.4.4 pluggy==1.0.0"])
def test_the_plugin_works_beside_an_old_pytest(tmp_path, versions):
    install = [sys.executable, "-m", "pip", "install", "-q", "--target", tmp_path / "old", *versions.split()]
    subprocess.run(install, check=True)
    (tmp_path / "test_it.py").write_text(
        "def test_unrelated(): pass\ndef test_swarm(swarm): assert not swarm.new('solo', 'echo hello')\n"
    )
    env = os.environ | {"PYTHONPATH": str(tmp_path / "old"), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    argv = [sys.executable, "-m", "pytest", "-p", "acpmux_actors.harness.plugin", "test_it.py"]
    said = subprocess.run(argv, cwd=tmp_path, env=env, capture_output=True, text=True).stdout
    assert versions.split()[0].replace("==", "-") in said
    assert "1 failed, 1 passed" in said and "--swarm-seed=0" in said
