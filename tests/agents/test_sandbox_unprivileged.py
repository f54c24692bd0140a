"""Where the tests run as root, those of the sandbox run once more as `nobody`, on copies that it can read."""

import os
import pwd
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

import pytest

from acpmux_actors.host.temporary import delete_folder

PYTHON = f"/usr/bin/python3.{sys.version_info.minor}"
ROOT = Path(__file__).parents[2]

pytestmark = pytest.mark.skipif(
    os.geteuid() != 0 or not os.path.exists(PYTHON), reason=f"needs root, and {PYTHON}, which anyone can run"
)


def link_or_copy(source, target):
    try:
        os.link(os.path.realpath(source), target)
    except OSError:
        shutil.copy2(source, target)


def write_script(path, command):
    path.write_text(f'#!/bin/sh\nexec {command} "$@"\n')
    path.chmod(0o755)


@pytest.fixture(scope="module")
def as_nobody():
    top, nobody = Path(tempfile.mkdtemp()), pwd.getpwnam("nobody")
    top.chmod(0o755)
    subprocess.run([PYTHON, "-m", "venv", "--without-pip", top / "venv"], check=True)
    packages = next(top.glob("venv/lib/*/site-packages"))
    agents = Path(os.environ["ACPMUX_AGENTS_BIN"])
    node = (agents / "node").resolve().parents[1]
    copies = {
        sysconfig.get_path("purelib"): packages,
        ROOT / "acpmux_actors": packages / "acpmux_actors",
        ROOT / "tests": top / "tests",
        agents.parent: top / "npm",
        **({node: top / "node"} if node.is_relative_to(Path.home()) else {}),
    }
    for source, target in copies.items():
        unwanted = shutil.ignore_patterns("__editable__*", "compiled") if source != agents.parent else None
        shutil.copytree(source, target, True, unwanted, link_or_copy, dirs_exist_ok=True)
    if node in copies:
        (top / "npm/bin/node").unlink()
        write_script(
            top / "npm/bin/node", f"env OPENSSL_CONF=/dev/null {top}/node/bin/node"
        )  # its own is root's
    shutil.copy(ROOT / "pyproject.toml", top)
    write_script(top / "venv/bin/acpmux", f"{top}/venv/bin/python -m acpmux_actors")
    (own := top / "own").mkdir()
    os.chown(own, nobody.pw_uid, nobody.pw_gid)
    env = {"PATH": "/usr/bin:/bin", "HOME": own, "TMPDIR": own, "ACPMUX_AGENTS_BIN": top / "npm/bin"}

    def run(path, chosen):
        argv = [
            top / "venv/bin/python",
            "-m",
            "pytest",
            "-q",
            "--tb=short",
            "-p",
            "no:cacheprovider",
            path,
            "-k",
            chosen,
        ]
        identity = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        ran = subprocess.run(
            [*argv, "--timeout=280"], cwd=top, env=env, capture_output=True, text=True, **identity
        )
        assert ran.returncode == 0, ran.stdout[-6000:] + ran.stderr

    yield run
    delete_folder(str(top))


def test_each_agent_is_confined(as_nobody, harness):
    as_nobody("tests/agents/test_sandbox.py", f"git_works and {harness}")


def test_the_check_the_setup_and_the_refusal_hold(as_nobody):
    as_nobody("tests/sandbox", "the_setup or without_landlock or in_its_git or same_attempts or wrapper")
