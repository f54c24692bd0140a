"""What a sandboxed agent or check may write, as the daemon describes it. The host finds the paths."""

from msgspec import Struct

UNAVAILABLE = "sandbox.unavailable"


class AgentFolder(Struct, frozen=True):
    """A folder in which an agent keeps its state. The names in it are relative to it."""

    places: list[str]  # such as "$HOME/.codex". The first whose variables are set is the one.
    # Patterns for what can run code. "FILE#KEY" is only the values of that key, anywhere in a JSON file.
    settings: list[str] = []
    parts: list[str] | None = None  # the folders that are enough while it has none of `logins`
    logins: list[str] = []  # which it renews. One that starts with "~" lies elsewhere, and is writable too.


class Sandbox(Struct, frozen=True):
    writable: list[str] = []  # what the person added
    worktree: str = ""  # the session's own, or else that of its nearest ancestor
    directory: str = ""  # the root's, if that is in no repository
    folders: list[AgentFolder] = []
    is_new: bool = False  # the person has just chosen these, and no agent has touched them
