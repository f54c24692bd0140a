"""Who asks, and which sessions they may read and mail."""

from typing import NamedTuple

from acpmux_actors.core import names
from acpmux_actors.core.errors import Refusal
from acpmux_actors.core.state import SessionState
from acpmux_actors.store.store import Store


class Caller(NamedTuple):
    is_agent: bool = False
    id: str | None = None  # of the agent's session, if that is known
    name: str | None = None
    root_id: str | None = None

    @classmethod
    def agent(cls, state: SessionState | None) -> "Caller":
        return cls(True, state.id, state.name, state.root_id) if state else cls(True)

    def may_reach(self, store: Store, name: str) -> bool:
        """An agent keeps to its own tree, or one under a strict policy could use one under a loose one."""
        root = names.root_of(name)
        if not self.is_agent or (self.name and names.root_of(self.name) == root):
            return True
        try:
            return store.tree(store.resolve(root)[0]).shared
        except Refusal:
            return False

    def look_up(self, store: Store, target: str) -> tuple[str, str]:
        """The id and the name of any session. Only those within reach are suggested for a wrong name."""
        try:
            return store.resolve(target, self.name)
        except Refusal as refusal:
            near = refusal.data["suggestions"]
            raise names.not_found(target, (each for each in near if self.may_reach(store, each))) from None

    def resolve(self, store: Store, target: str) -> tuple[str, str]:
        session_id, name = self.look_up(store, target)
        if not self.may_reach(store, name):
            root = names.root_of(name)
            raise Refusal(
                "permission.other_tree",
                f"{name} is in another tree, and an agent may read and mail only its own. "
                f"The person can open that one with `acpmux session share {root} --on`.",
            )
        return session_id, name
