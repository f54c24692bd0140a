"""What the tree is told: which adders have tasks under way, and whether one wants a slot."""

from acpmux_actors.actors import messages as m
from acpmux_actors.actors.runtime import Runtime
from acpmux_actors.core.roster import FOR_A_TASK
from acpmux_actors.core.state import SessionState, Standing
from acpmux_actors.core.tasks import Board
from acpmux_actors.features.work import records as r
from acpmux_actors.store.store import LANDINGS


class Standings:
    def __init__(self, runtime: Runtime, root: SessionState, board: Board) -> None:
        self.startable: set[str] = set()  # the adders with a task that may start now
        self.touched = set(board.counts)  # those whose standing may have changed
        self._runtime, self._board, self._address = runtime, board, r.BOARD + root.id
        self._root_id, self._root_name = root.id, root.name
        tree = runtime.store.tree(root.id)
        self._lands = tree.worktrees
        self._told = {key: each for key, each in tree.others.items() if key.startswith(self._address)}
        self._paused: dict[str, bool] = {}  # by adder

    def doubt_all(self) -> None:
        """A pause, a usage limit or the result branch has changed."""
        self._board.take_back_those_aside()
        self._paused.clear()
        self.touched.update(self._board.counts)

    def update(self) -> None:
        for adder in sorted(self.touched):
            is_going = self._board.has(adder, ("ready", "landing")) and not self._is_paused(adder)
            if is_going and self._board.has_one_to_start(adder) and self._has_tip():
                self.startable.add(adder)
            else:
                self.startable.discard(adder)
            name = f"{adder or self._root_name}/(tasks)"
            self._tell(Standing(f"{self._address}/{adder}", name, is_going, False, None, False))
        self.touched.clear()
        claim = (FOR_A_TASK, 0) if self.startable else None
        self._tell(Standing(self._address, f"{self._root_name}/(tasks)", bool(claim), False, claim, False))

    def _tell(self, standing: Standing) -> None:
        earlier = self._told.get(standing.id)
        if standing != earlier and (earlier or standing.at_work or standing.id == self._address):
            self._told[standing.id] = standing
            self._runtime.tell(m.TREE + self._root_id, m.HelperStands(self._address, standing))

    def _is_paused(self, adder: str) -> bool:
        if adder not in self._paused:
            store = self._runtime.store
            states = (store.find(name) for name in {self._root_id, adder or self._root_id})
            is_removed = bool(adder) and not store.is_taken(adder)  # its tasks may still be landing
            self._paused[adder] = is_removed or any(each.paused or each.removal for each in states)
        return self._paused[adder]

    def _has_tip(self) -> bool:
        """If there is none, it asks for one."""
        landing = self._runtime.store[LANDINGS].get(self._root_id) if self._lands else None
        if self._lands and not (landing and landing.is_wanted):  # `clean` has removed the last one
            self._runtime.tell(r.LANDING + self._root_id, r.OpenBranch())
        return not self._lands or bool(landing and landing.is_made)
