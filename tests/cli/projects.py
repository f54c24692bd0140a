"""A repository of the test's own."""

from tests.rig.repos import new_repo, set_identity

SETTINGS = ".mcp.json"


def make_project(path, *, has_settings=False, is_edited=False):
    set_identity(new_repo(path, {"a.txt": "committed\n"} | ({SETTINGS: "{}"} if has_settings else {})))
    if is_edited:
        (path / "a.txt").write_text("edited\n")
    return path.resolve()
