"""What a permission request touches. The frames have the shapes that the real agents send."""

import pytest

from acpmux_actors.presets import REAL, SETTINGS_FILES


def call(kind, *paths, **more):
    return {"kind": kind, "locations": [{"path": path} for path in paths], **more}


def glob(pattern, *paths):
    return call("search", *paths, rawInput={"pattern": pattern}, _meta={"claudeCode": {"toolName": "Glob"}})


def outside(**given):
    return call("other", "/out", rawInput=given)


@pytest.mark.parametrize(
    ("harness", "tool_call", "access"),
    [
        ("claude", call("read", "/p/link", "/out/a"), ("read", ["/p/link", "/out/a"])),
        ("claude", call("execute", "/out/a"), None),
        ("claude", glob("**/*.py", "/out"), ("read", ["/out"])),
        ("claude", glob("/out/a*/b", "/p"), ("read", ["/out"])),
        ("claude", glob("*/../../*", "/p"), ("read", [])),
        ("codex", call("edit", "/p/gone", "/p/a", "/out/a"), ("edit", ["/p/gone", "/p/a", "/out/a"])),
        ("codex", call("read", "/p/a", rawInput={"command": "cat a"}), None),
        ("codex", call("other", "/p", name="request_permissions"), None),
        ("opencode", outside(filepath="/out/a", parentDir="/out"), ("read", ["/out/a"])),
        ("opencode", outside(command="rm /out/a", directories=["/out"]), None),
        ("opencode", call("search", rawInput={"pattern": "x"}), ("read", ["."])),
        ("opencode", call("read", rawInput={}), ("read", [])),
        ("gemini", call("edit", "a", content=[{"type": "diff", "path": "/p/b"}]), ("edit", ["a", "/p/b"])),
        ("gemini", call("edit", "/p/a", None), ("edit", [])),
        ("gemini", call("edit", "/p/a", "~/.bashrc"), ("edit", [])),
        ("gemini", {"kind": "edit", "locations": 3}, ("edit", [])),
    ],
)
def test_a_request_gives_all_of_its_paths_or_none(harness, tool_call, access):
    assert REAL[harness].file_access(tool_call, {}) == access


def test_opencodes_request_to_go_outside_has_the_kind_of_its_call():
    request = outside(filepath="/out/a", parentDir="/out")
    assert REAL["opencode"].file_access(request, call("edit")) == ("edit", ["/out/a"])


def test_settings_files_are_bare_names():
    assert {".git", ".claude", ".mcp.json", ".codex", "opencode.json", ".gemini"} <= set(SETTINGS_FILES)
    assert not any("/" in name or "*" in name for name in SETTINGS_FILES)
