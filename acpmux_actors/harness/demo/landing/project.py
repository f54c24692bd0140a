"""A small library with tests, in a git repository that owes nothing to the person's settings."""

import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path
from xml.etree import ElementTree

from acpmux_actors.harness.agent.directory import Directory
from acpmux_actors.system.git import Git
from acpmux_actors.system.home import without_session

CHECK = shlex.join([sys.executable, "-BES", "check.py"])
_SETTINGS = {
    "user.name": "Demo",
    "user.email": "demo@acpmux.invalid",
    "core.excludesFile": os.devnull,
    "core.attributesFile": os.devnull,
}
_RUNNER = '''\
"""Runs the tests, and reports them as JUnit XML."""
import os, sys, unittest
from xml.etree import ElementTree as xml

suite = unittest.defaultTestLoader.discover("tests")
names = [test.id() for module in suite for case in module for test in case]
result = unittest.TextTestRunner().run(suite)
failed = {test.id() for test, _ in result.failures + result.errors}
report = xml.Element("testsuite")
for name in names:
    case = xml.SubElement(report, "testcase", classname=name.split(".")[0], name=name.split(".")[-1])
    if name in failed:
        xml.SubElement(case, "failure")
xml.ElementTree(report).write(os.environ["ACPMUX_JUNIT"])
sys.exit(not result.wasSuccessful())
'''


def test_file(module: str, name: str, claim: str) -> str:
    return (
        f"import unittest\n\n\nclass Test(unittest.TestCase):\n    def test_{name}(self):\n"
        f"        from shop import {module}\n\n        self.assertTrue({claim})\n"
    )


FILES = {
    "check.py": _RUNNER,
    "README.md": "# Shop\n\nIt can:\n- count money\n",
    "shop/__init__.py": "",
    "shop/money.py": (
        'def cents(euros):\n    return round(euros * 100)\n\n\ndef fmt(n):\n    return f"{n / 100:.2f}"\n'
    ),
    "tests/test_money.py": test_file("money", "rounds", "money.cents(0.29) == 29"),
}


class DemoProject:
    def __init__(self, path: str) -> None:
        self.path = path
        own = {name: value for name, value in without_session(os.environ).items() if name[:4] != "GIT_"}
        self.env = own | {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
        Directory(path).update(FILES)
        Git(path, self.env, pinned=False)("init", "--quiet", "--template=", "--initial-branch=main")
        self.git = Git(path, self.env)
        for setting in _SETTINGS.items():
            self.git("config", *setting)
        self.git("add", ".")
        self.git("commit", "--quiet", "--message=Open the shop")

    def run_tests(self, commit: str) -> tuple[int, int]:
        """How many pass and fail, on a copy that acpmux knows nothing of."""
        with tempfile.TemporaryDirectory(dir=Path(self.path).parent) as folder:
            index = {"GIT_INDEX_FILE": f"{folder}/index"}
            self.git("read-tree", commit, **index)
            self.git("checkout-index", "--all", f"--prefix={folder}/", **index)
            env = self.env | {"ACPMUX_JUNIT": f"{folder}/report.xml"}
            subprocess.run(shlex.split(CHECK), cwd=folder, env=env, capture_output=True)
            report = ElementTree.parse(env["ACPMUX_JUNIT"])
        failed = len(report.findall("*/failure"))
        return len(report.findall("testcase")) - failed, failed
