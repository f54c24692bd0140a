"""A repository of the test's own."""

import subprocess

SETTINGS = ".mcp.json"


def make_project(path, *, has_settings=False, is_edited=False):
    path.mkdir()
    (path / "a.txt").write_text("committed\n")
    if has_settings:
        (path / SETTINGS).write_text("{}")
    git = ["git", "-C", path, "-c", "user.name=Test", "-c", "user.email=test@example.com"]
    for args in ["init", "-q"], ["add", "."], ["commit", "-qm", "Begin"]:
        subprocess.run([*git, *args], check=True)
    if is_edited:
        (path / "a.txt").write_text("edited\n")
    return path.resolve()
