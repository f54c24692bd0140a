"""The README's example, word for word, with each agent as the coordinator and as its workers."""

import os
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests.agents.python_project import BUGS, module
from tests.agents.steps import tool, write
from tests.agents.test_sandbox import sh
from tests.agents.test_tasks import directory, here, run_tests, sums  # noqa: F401
from tests.agents.watching import messages
from tests.conftest import Acpmux

README = Path(__file__).parents[2] / "README.md"


@pytest.fixture
def config(harness):
    return {"defaultHarness": harness}


@pytest.fixture
def wheels(tmp_path):
    (folder := tmp_path / "wheels").mkdir()
    with zipfile.ZipFile(folder / "helper-1.0-py3-none-any.whl", "w") as wheel:
        wheel.writestr("helper.py", "")
        wheel.writestr("helper-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: helper\nVersion: 1.0\n")
        wheel.writestr("helper-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr("helper-1.0.dist-info/RECORD", "")
    return folder


@pytest.mark.usefixtures("sums")
def test_it_runs_to_the_end_with_no_approval(client, model, project, wheels):
    def worker(names, *first):
        paths = {name: f"src/sums/{name}.py" for name in names}
        fixes = (sh(f"echo '{module(name, BUGS[name][1])}' > {path}") for name, path in paths.items())
        return model.script(*first, *fixes, sh("pytest -q"), tool("Finish", summary=f"Fix {names}"))

    pip = f"{sys.executable} -m pip --python .venv"  # to put pip into it would take most of the test's time
    install = f"python -m venv --without-pip .venv && {pip} install -q --no-index -f {wheels} helper"
    installer = worker(
        ["double", "square"], sh(f"{install} && .venv/bin/python -c 'import helper; print(helper)'")
    )
    editor = worker(["half", "negate"], here(write, "NOTES.md"))
    tasks = [{"name": "installer", "brief": installer}, {"name": "editor", "brief": editor}]
    lead = model.script(sh("pytest -q"), tool("AddTasks", tasks=tasks), "Planned.", "All fixed.")
    model.words["Fix every failing test"] = lead
    (example,) = re.findall(r"(?s)acpmux run -n fix .*?acpmux merge fix\b", README.read_text())

    program = f'acpmux() {{ {Acpmux.program} "$@"; }}\n{example}'
    env = os.environ | {"ACPMUX_HOME": client.home.path}
    ran = subprocess.run(
        ["sh", "-ec", program], env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True
    )

    assert ran.returncode == 0, ran.stdout + ran.stderr
    assert "All fixed." in ran.stdout and "4 failed, 1 passed" in lead.heard
    assert "5 passed" in run_tests(project) and (project / "NOTES.md").exists()
    assert f"{directory(installer.requests[0])}/.venv/lib/" in installer.heard
    assert list(project.glob(".venv/**/helper.py")) == []
    for session in client.sessions():
        assert {each.by for each in messages(client, session.name, "permission_decision")} <= {"policy"}
    assert client.clean().kept == []
