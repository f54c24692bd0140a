"""The examples of docs/testing.md. Its tests are collected here as they stand."""

import json
import re

from acpmux_actors.harness.agent.commands import COMMANDS
from acpmux_actors.harness.agent.scripts import Traits
from tests.manual.pages import TOP, blocks

GUIDE = TOP / "docs" / "testing.md"
TEXT = GUIDE.read_text()

for example in blocks(GUIDE, "python"):
    exec(compile(example.source, str(GUIDE), "exec"))


def test_the_guides_script_file_is_chosen_by_config(acpmux, home, tmp_path):
    [config] = blocks(GUIDE, "json")
    (tmp_path / "script.py").write_text(blocks(GUIDE, "python")[-1].text)
    (home / "config.json").write_text(
        config.text.replace('"/path/to/script.py"', json.dumps(f"{tmp_path}/script.py"))
    )
    assert acpmux("run", "-m", "scripted", "-n", "solo", "hi").stdout == "solo got 'hi' in turn 1\n"


def test_the_guide_names_every_command_and_trait():
    assert [word for word in (*COMMANDS, *Traits._fields) if not re.search(rf"`{word}[ `]", TEXT)] == []
