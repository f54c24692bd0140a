"""Which node each session of a pool lives on. Its conversation and its worktree are on that node's disk."""

from pathlib import Path

from acpmux_actors.store.store import Store
from acpmux_actors.system.home import Home


class Placements:
    """One small file for each session."""

    def __init__(self, home: Home, store: Store) -> None:
        self._folder = Path(home.file("placements"))
        self._store = store

    def node_for(self, session_id: str) -> str | None:
        """None if any node will do."""
        state = self._store.session(session_id)
        if (node := self._read(session_id)) or not state:
            return node
        if state.creation and state.creation.fork_of:
            return self._read(state.creation.fork_of)
        host = state.host
        while state.parent_id and (state := self._store.session(state.parent_id)) and state.host == host:
            if state.branch:  # it works in that ancestor's worktree, or in one made from it
                return self._read(state.id)
        return None

    def record(self, session_id: str, node: str) -> None:
        if self._read(session_id) != node:
            self._folder.mkdir(mode=0o700, exist_ok=True)
            (self._folder / session_id).write_text(node)

    def forget_removed(self) -> None:
        for file in self._folder.glob("*"):
            if not self._store.session(file.name):
                file.unlink()

    def _read(self, session_id: str) -> str | None:
        try:
            return (self._folder / session_id).read_text() or None
        except FileNotFoundError:
            return None
