"""Which changes to an agent's settings are told, and to whom."""

from unittest import mock

import pytest

from acpmux_actors.host.sandbox.watching import SettingsWatch
from tests.rig.repos import write

FILES = {
    "settings.json": "{}",
    "hooks/a": "a",
    "state.json": '{"starts": 1, "projects": {"p": {"servers": {}}}}',
}


@pytest.mark.parametrize(
    ("edits", "told"),
    [
        ({"settings.json": "[]"}, ["settings.json"]),
        ({"settings.json": "{}", "history": "more"}, []),
        ({"hooks/below/new": "b"}, ["hooks/below/new"]),
        ({"hooks/plugin/.in_use/42": "", "hooks/old/.orphaned_at": "1"}, []),
        ({"hooks/plugin/.mcp.json": "{}"}, ["hooks/plugin/.mcp.json"]),
        ({"state.json": '{"starts": 2, "projects": {"q": {"servers": {}}}}'}, []),
        ({"state.json": '{"starts": 1, "projects": {"p": {"servers": {"new": 1}}}}'}, ["state.json"]),
    ],
)
def test_a_change_is_told_once_and_only_to_a_tree_that_could_have_made_it(tmp_path, edits, told):
    write(tmp_path, FILES)
    patterns = [f"{tmp_path}/{name}" for name in ("settings*.json", "hooks", "state.json#servers")]
    heard = []
    watch = SettingsWatch(mock.Mock(), lambda *news: heard.append(news))
    watch.add("early.1", "early", patterns)
    write(tmp_path, edits)
    watch.add("late.1", "late", patterns)
    for stream in ("early.1", "late.1"):
        watch.remove(stream)
    assert heard == ([("early", [f"{tmp_path}/{name}" for name in told])] if told else [])
