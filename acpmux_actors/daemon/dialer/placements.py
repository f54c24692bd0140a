"""Which node each session of a pool lives on. Its conversation and its worktree are on that node's disk."""

from pathlib import Path

from acpmux_actors.core.settings import session_of
from acpmux_actors.store.store import Store
from acpmux_actors.system.home import Home


class Placements:
    """One small file for each link."""

    def __init__(self, home: Home, store: Store) -> None:
        self._folder = Path(home.file("placements"))
        self._store = store

    def node_for(self, link: str) -> str | None:
        """None if any node will do."""
        state = self._store.session(session_of(link))
        if (node := self._read(link)) or not state or state.is_mirrored:
            return node
        if state.creation and (source := self._store.session(state.creation.fork_of or "")):
            return self._read(source.link)
        host = state.host
        while state.parent_id and (state := self._store.session(state.parent_id)) and state.host == host:
            if state.branch:  # it works in that ancestor's worktree, or in one made from it
                return self._read(state.link)
        return None

    def record(self, link: str, node: str) -> None:
        if self._read(link) != node:
            self._folder.mkdir(mode=0o700, exist_ok=True)
            self._file(link).write_text(node)

    def forget_removed(self) -> None:
        for file in self._folder.glob("*"):
            if not self._store.session(file.stem):
                file.unlink()

    def _file(self, link: str) -> Path:
        return self._folder / link.partition("/")[2]

    def _read(self, link: str) -> str | None:
        try:
            return self._file(link).read_text() or None
        except FileNotFoundError:
            return None
