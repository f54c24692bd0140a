"""Who in a tree is at work, who holds a slot, and who is next in line for one."""

import heapq
from collections.abc import Iterable

from acpmux_actors.core.state import Standing

PAST_BUDGET = -1  # the rank of a claim for a prompt that the person sent when the budget was used up
FOR_A_TASK = 2  # the rank of a task board's claim, behind all mail


class Roster:
    def __init__(self, root_id: str, standings: Iterable[Standing] = ()) -> None:
        self.root_id = root_id
        self.at_work: dict[str, Standing] = {}
        self.holders: dict[str, Standing] = {}
        self.claimants: dict[str, Standing] = {}
        self.in_wait: dict[str, Standing] = {}
        self.asking: dict[str, Standing] = {}
        self._line: list[tuple[tuple[int, int], str]] = []
        for standing in standings:
            self.note(standing)

    def note(self, member: Standing) -> None:
        needs_slot = member.id != self.root_id
        if needs_slot and member.claim and self._claim_of(member.id) != member.claim:
            heapq.heappush(self._line, (member.claim, member.id))
        for group, belongs in (
            (self.at_work, member.at_work),
            (self.holders, needs_slot and member.admitted),
            (self.claimants, needs_slot and member.claim),
            (self.in_wait, member.in_wait),
            (self.asking, member.needs),
        ):
            if belongs:
                group[member.id] = member
            elif member.id in group:
                del group[member.id]

    def next_to_admit(self, capacity: int) -> Standing | None:
        """The root whenever it asks, since it takes no slot; then the head of the line, if one is free."""
        root = self.at_work.get(self.root_id)
        if root and root.claim:
            return root
        while self._line and self._claim_of(self._line[0][1]) != self._line[0][0]:
            heapq.heappop(self._line)
        return self.claimants[self._line[0][1]] if self._line and len(self.holders) < capacity else None

    def _claim_of(self, session_id: str) -> tuple[int, int] | None:
        return self.claimants[session_id].claim if session_id in self.claimants else None
