"""Someone who types in the examples of one page, in order, with a home and a project of their own."""

import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

from acpmux_actors import Client
from acpmux_actors.cli import task_file
from acpmux_actors.daemon.config import ConfigFile, read_project
from tests.cli.test_habits import parse
from tests.manual.pages import TOP

# These commands are parsed and not run. The key says what they would need.
NOT_RUN = {
    "the network": r"^(npm|pipx?|ssh|git push) |\| gh ",
    "a real agent": r"^acpmux doctor|-m (claude|codex|opencode|gemini)",
    "another machine": r"--(task-)?host ",
    "a terminal or a browser": r"^acpmux( top| web| *#|$)",
    "minutes, and they have tests of their own": r"^(\w+=\S+ )?bin/|^acpmux (demo|simulate(?! --seed ))",
}
PROJECT = """
git config --global user.name Reader && git config --global user.email reader@example.com
git config --global init.defaultBranch main
git init -q ~/my-project && cd ~/my-project
echo 'def test_it(): pass' > test_it.py && echo __pycache__ > .gitignore
git add . && git commit -qm Start
"""
COMMAND = re.compile(r".*<<'EOF'\n(?:.*\n)*?EOF|(?:.*\\\n)*.+")
# Ids, durations, and counts of tokens, which follow the length of paths.
VARYING = re.compile(r"\b[0-9a-f]{7,}\b|\b(\d+m ?)?[\d.]+[sm]\b|[\d,.]+k? tokens")


def steady_lines(output):
    return [" ".join(VARYING.sub("_", line).split()) for line in output.splitlines()]


class Reader:
    def __init__(self, folder, home):
        self.folder = self.cwd = folder
        self.home = home
        self.env = {
            "HOME": str(folder),
            "ACPMUX_HOME": str(home),
            "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
            "PYTHONUTF8": "1",
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",  # the checks start sooner
            "WAKEPY_FAKE_SUCCESS": "1",
        }
        self.run(PROJECT)

    def follow(self, block):
        """A block in a language that is not here fails, so that no example goes untested."""
        ways = {
            "sh": self._shell,
            "console": self._console,
            "json": self._json,
            "markdown": self._plan,
            "python": self._python,
            "": lambda picture: None,
        }
        ways[block.language](block.text)

    def run(self, command, must_succeed=True):
        """Returns what it printed, once the agents have done all that they can. A `cd` lasts."""
        place = self.folder / "cwd"
        script = f"trap 'pwd > {shlex.quote(str(place))}' EXIT\n{command}"
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        done = subprocess.run(
            ["bash", "-ec", script], cwd=self.cwd, env=self.env, encoding="utf-8", **streams
        )
        assert done.returncode == 0 or not must_succeed, f"{command}\n{done.stdout}"
        self.cwd = Path(place.read_text().removesuffix("\n"))
        if (self.home / "acpmux.sock").exists() and "daemon stop" not in command:
            with Client(self.home, start=False) as client:
                for root in (each.name for each in client.sessions() if "/" not in each.name):
                    client.wait(root, tree=True, until_person=True)
        return done.stdout

    def _shell(self, text):
        for command in COMMAND.findall(text):
            if any(re.search(pattern, command) for pattern in NOT_RUN.values()):
                self._parse(command)
            else:
                self.run(command)

    def _parse(self, command):
        words = shlex.split(command.replace("\\\n", "").partition(" | ")[0], comments=True)
        program, *arguments = words[1:] if "=" in words[0] else words
        assert not program.startswith("bin/") or os.access(TOP / program, os.X_OK), command
        if Path(program).name == "acpmux" and arguments:
            parse(shlex.join(arguments))

    def _console(self, text):
        """`$ COMMAND`, then lines that it prints. Agents work side by side, so their order is free."""
        for part in re.split(r"(?m)^\$ ", text)[1:]:
            command = COMMAND.match(part)[0]
            printed = self.run(command, must_succeed=False)
            shown = steady_lines(part.removeprefix(command).strip())
            assert shown, f"{command}: one that prints nothing belongs in a `sh` block"
            missing = set(shown) - {"...", *steady_lines(printed)}
            assert not missing, f"{command}\n{printed}"

    def _json(self, text):
        """Each kind of file goes to the code that reads it."""
        document = json.loads(text)
        (path := self.folder / ".acpmux.json").write_text(text)
        if isinstance(document, list):
            assert len(task_file.read(str(path))) == len(document)
        elif "agent_servers" in document:
            parse(shlex.join(document["agent_servers"]["acpmux"]["args"]))
        elif "check" in document:
            assert read_project(str(self.folder)).settings.check == document["check"]
        else:
            ConfigFile(str(path)).read()
        path.unlink()

    def _plan(self, text):
        (path := self.cwd / "plan.md").write_text(text)
        assert len(task_file.read(str(path))) == text.count("## ")

    def _python(self, text):
        """It must print what its `# prints: ` comments say."""
        printed = self.run(f"python - <<'EOF'\n{text}EOF")
        assert printed.splitlines() == re.findall(r"# prints: (.*)", text)
