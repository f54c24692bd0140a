"""A repository of the test's own."""

import subprocess

SETTINGS = ".mcp.json"


def make_project(path, *, has_settings=False, is_edited=False):
    path.mkdir()
    (path / "a.txt").write_text("committed\n")
    if has_settings:
        (path / SETTINGS).write_text("{}")
    identity = ["config", "user.name", "Test"], ["config", "user.email", "test@example.com"]
    for args in ["init", "-q"], *identity, ["add", "."], ["commit", "-qm", "Begin"]:
        subprocess.run(["git", "-C", path, *args], check=True)
    if is_edited:
        (path / "a.txt").write_text("edited\n")
    return path.resolve()
