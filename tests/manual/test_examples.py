"""Every example of the manual, on a real daemon with the scripted agent."""

from pathlib import Path

import pytest

from tests.manual.pages import PAGES, Block, blocks
from tests.manual.reader import Reader

QUESTION = """acpmux send lead 'call AskPerson {"question": "Which table %s?", "options": ["Old", "New"]}'"""
# The sessions that a page takes for granted.
GIVEN = {
    "permissions.md": [
        "acpmux new -n lead",
        *(QUESTION % verb for verb in ("stays", "goes", "is read")),
        "acpmux new --parent lead -n tests 'sh git status'",
    ],
    "reviewing.md": ["acpmux run -n fix --check true 'Fix every failing test'"],
    "watching.md": ["acpmux run -n lead 'spawn review echo Fine.'"],
}


@pytest.fixture
def config():
    script = {"ACPMUX_SCRIPT": str(Path(__file__).with_name("scripts.py"))}
    return {"defaultHarness": "scripted", "harnesses": {"scripted": {"env": script}}}


@pytest.fixture
def reader(tmp_path, home):
    return Reader(tmp_path.resolve(), home)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda page: page.name)
def test_the_examples_work(page, reader):
    for command in GIVEN.get(page.name, []):
        reader.run(command)
    for block in blocks(page):
        if (page.name, block.language) != ("testing.md", "python"):  # test_testing_guide.py collects those
            print(f"{page}:{block.line}")
            reader.follow(block)


@pytest.mark.parametrize(
    ("language", "text", "complaint"),
    [
        ("sh", "acpmux --no-such-option", "No such option"),
        ("sh", "acpmux top --no-such-option", "No such option"),
        ("console", "$ echo one\ntwo", "echo one"),
        ("json", '{"defaultCapasity": 3}', "defaultCapasity"),
        ("markdown", "## a\nafter: a\nDo it.", "plan.md"),
        ("python", "print(1)  # prints: 2\n", None),
        ("ruby", "puts 1", "ruby"),
    ],
)
def test_a_wrong_example_is_caught(reader, language, text, complaint):
    with pytest.raises(Exception, match=complaint):
        reader.follow(Block(language, text, 1))
