"""What must never reach the store, and so does not outlive the daemon."""

from collections.abc import Callable

from acpmux_actors.core.masking import Masker
from acpmux_actors.core.vocabulary import Json
from acpmux_actors.system.home import without_session


class Secrets:
    def __init__(self, daemon_env: dict[str, str], new_token: Callable[[], str]) -> None:
        self.daemon_env = daemon_env
        self.new_token = new_token
        self.tree_env: dict[str, dict[str, str]] = {}
        self.mcp_servers: dict[str, list[Json]] = {}
        self._masked: dict[str, str] | None = None

    def keep_env(self, root_id: str, env: dict[str, str], undo: list[Callable[[], object]]) -> None:
        """Roots made one after another mostly have the same, and share it."""
        env, latest = without_session(env), next(reversed(self.tree_env.values()), None)
        earlier = self.tree_env.get(root_id)
        self.tree_env[root_id] = latest if latest is not None and latest == env else env
        if earlier is None:
            undo.append(lambda: self.tree_env.pop(root_id, None))
        else:
            undo.append(lambda: self.tree_env.update({root_id: earlier}))

    def keep_servers(self, session_id: str, servers: list[Json], undo: list[Callable[[], object]]) -> bool:
        """Returns whether they are new."""
        earlier = self.mcp_servers.get(session_id, [])
        if is_new := bool(servers) and servers != earlier:
            self.mcp_servers[session_id] = servers
            undo.append(lambda: self.mcp_servers.update({session_id: earlier}))
        return is_new

    def masker(self, root_id: str) -> Masker:
        env = self.tree_env.get(root_id, self.daemon_env)
        if self._masked is not env:
            self._masked, self._masker = env, Masker(env)
        return self._masker

    def forget(self, session_id: str) -> None:
        self.tree_env.pop(session_id, None)
        self.mcp_servers.pop(session_id, None)
