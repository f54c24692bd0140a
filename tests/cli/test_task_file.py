import json

import pytest

from acpmux_actors import Refusal
from acpmux_actors.cli import task_file

PLAN = """Keep the API.

## Parser
Fix it.
```sh
## no task
```
## Über, the docs!
**After:** `parser`

Explain.
---
## 文档
after: Über, the docs!
"""


@pytest.fixture
def read(tmp_path):
    def read(content, name="plan.md"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return [
            (task["name"], task["after"] or [], task["brief"])
            for task in task_file.read(str(tmp_path / name))
        ]

    return read


@pytest.mark.parametrize(
    "text",
    [
        PLAN,
        "\ufeff" + PLAN.replace("\n", "\r\n"),
        PLAN.replace("## Ü", "##\u00a0Ü").replace("## P", "##P"),
        PLAN.replace("## Parser", "\x1b[32m## Parser ##\x1b[0m"),
    ],
)
def test_each_heading_is_a_task_however_the_file_was_saved(read, text):
    assert read(text) == [
        ("Parser", [], "Keep the API.\n\nFix it.\n```sh\n## no task\n```"),
        ("uber-the-docs", ["parser"], "Keep the API.\n\nÜber, the docs!\n\nExplain.\n---"),
        ("task-3", ["uber-the-docs"], "Keep the API.\n\n文档"),
    ]


def test_json_is_a_list_or_the_arguments_of_the_tool(read):
    tasks = [{"name": "a", "brief": "Do it"}]
    assert (
        read(json.dumps(tasks), "plan")
        == read(json.dumps({"tasks": tasks}), "x.json")
        == [("a", [], "Do it")]
    )


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("# Only a title", "no tasks"),
        ("## a\n## A", "two tasks named A"),
        ("## a\nafter: b", "'b', which is unknown"),
        ("## a\n##\n", "line 2 is empty"),
        ('[{"name": "a", "brief": "x", "afer": []}]', "unknown field `afer`"),
        ("[" * 100_000, "recursion"),
        ("## caf\xe9".encode("latin-1"), "not UTF-8"),
        ("".join(f"## t{n}\n" for n in range(10_001)), "10000"),
    ],
    ids=range(8),
)
def test_a_bad_file_is_refused_with_its_name_and_the_cause(read, content, cause):
    with pytest.raises(Refusal, match=f"plan: .*{cause}"):
        read(content, "plan")
