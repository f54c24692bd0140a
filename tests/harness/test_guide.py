"""The examples of docs/testing.md. Its tests are collected here as they stand."""

import json
import re
import shlex
from pathlib import Path

from acpmux_actors.harness.agent.commands import COMMANDS
from acpmux_actors.harness.agent.scripts import Traits

GUIDE = Path(__file__).parents[2] / "docs" / "testing.md"
TEXT = GUIDE.read_text()


def examples(language):
    """Each is padded, so that a traceback gives the guide's line numbers."""
    blocks = re.finditer(rf"^```{language}\n(.*?)^```", TEXT, re.DOTALL | re.MULTILINE)
    return ["\n" * TEXT.count("\n", 0, block.start(1)) + block[1] for block in blocks]


for example in examples("python"):
    exec(compile(example, str(GUIDE), "exec"))


def test_the_guides_command_runs_a_swarm_with_no_script(acpmux):
    [command] = examples("sh")
    assert acpmux(*shlex.split(command)[1:]).stdout.strip().endswith("worked 1 s\ndone")


def test_the_guides_script_file_is_chosen_by_config(acpmux, home, tmp_path):
    [config] = examples("json")
    (tmp_path / "script.py").write_text(examples("python")[-1])
    (home / "config.json").write_text(
        config.replace('"/path/to/script.py"', json.dumps(f"{tmp_path}/script.py"))
    )
    assert acpmux("run", "-m", "scripted", "-n", "solo", "hi").stdout == "solo got 'hi' in turn 1\n"


def test_the_guide_names_every_command_and_trait():
    assert [word for word in (*COMMANDS, *Traits._fields) if not re.search(rf"`{word}[ `]", TEXT)] == []
