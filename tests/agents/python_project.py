"""A small Python project as its owner has it: a src/ layout, an active editable install, failing tests."""

import os
import subprocess
import sys

from tests.agents.git import git

WHEELS = os.environ.get("ACPMUX_AGENTS_WHEELS")
PYPROJECT = """\
[build-system]
requires = ["setuptools>=70.1"]
build-backend = "setuptools.build_meta"

[project]
name = "sums"
version = "1.0"
"""
# A module for each: its wrong body, its right one, and what it makes of 6.
BUGS = {
    "double": ("n * 3", "n * 2", 12),
    "square": ("n + n", "n * n", 36),
    "half": ("n / 3", "n / 2", 3),
    "negate": ("+n", "-n", -6),
}


def module(name, body):
    return f"def {name}(n):\n    return {body}"


def make(folder, user):
    files = {
        "pyproject.toml": PYPROJECT,
        ".gitignore": ".venv\n*.egg-info",
        "CHANGES.md": "# Changes",
        "src/sums/__init__.py": "ZERO = 0",
        "tests/test_zero.py": "import sums\n\n\ndef test_zero():\n    assert sums.ZERO == 0",
    }
    for name, (wrong, _, result) in BUGS.items():
        files[f"src/sums/{name}.py"] = module(name, wrong)
        files[f"tests/test_{name}.py"] = (
            f"from sums.{name} import {name}\n\n\ndef test_{name}():\n    assert {name}(6) == {result}"
        )
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f"{text}\n")
    git(folder, "init", "-q", "-b", "main")
    git(folder, "add", ".")
    git(folder, "commit", "-qm", "Add sums")

    user.write(".gitconfig", "[user]\nname = Owner\nemail = owner@example.invalid\n")
    user.env |= {"VIRTUAL_ENV": f"{folder}/.venv", "PATH": f"{folder}/.venv/bin:{user.env['PATH']}"}
    for command in (
        ["venv", "--without-pip", ".venv"],
        ["pip", "--python", ".venv", "install", "-q", "--no-index", "-f", WHEELS, "-e", ".", "pytest"],
    ):
        subprocess.run([sys.executable, "-m", *command], cwd=folder, env=user.env, check=True)
