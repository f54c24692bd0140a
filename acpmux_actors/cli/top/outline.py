"""Which sessions and tasks the view lists, and the lines that lead to each."""

from collections import Counter
from typing import NamedTuple

from acpmux_actors.client.results import Summary
from acpmux_actors.core.names import parent_of
from acpmux_actors.view.swarm import Entry, SwarmState, Unshown
from acpmux_actors.view.words import TROUBLES


class Row(NamedTuple):
    entry: Entry
    guide: str  # the lines that lead to it from its root
    folded: int  # how many descendants are hidden under it


class Outline:
    def __init__(self) -> None:
        self.swarm = SwarmState()
        self.is_read = False  # until then, an empty swarm says nothing about the home
        self.folded: set[str] = set()
        self.search = ""
        self.hides_idle = False

    def first_match(self) -> Summary | None:
        return next(filter(self._passes, self._listed()), None)

    def next_trouble(self, after: str | None) -> str | None:
        """The name of the next that has failed, is blocked or asks, going round."""
        entries = [*self.swarm.with_unstarted(self.swarm.listed())]
        start = next((index + 1 for index, each in enumerate(entries) if each.name == after), 0)
        others = (each for each in entries[start:] + entries[:start] if not isinstance(each, Unshown))
        return next((each.name for each in others if self.swarm.shown_status(each) in TROUBLES), None)

    def rows(self) -> list[Row]:
        is_filtered = self.search or self.hides_idle
        listed = list(self._listed() if is_filtered else self.swarm.with_unstarted(self._listed()))
        last_children = {parent_of(entry.name) or "": entry.name for entry in listed}
        stems: dict[str, str] = {}
        hidden_by: dict[str, str] = {}
        rows = []
        for entry in listed:
            name, parent = entry.name, parent_of(entry.name) or ""
            if parent in hidden_by or (parent in self.folded and not self.search):
                hidden_by[name] = hidden_by.get(parent, parent)
                continue
            stem, is_last = stems.get(parent, ""), last_children[parent] == name
            stems[name] = stem + ("  " if is_last else "│ ") if parent else ""
            rows.append((entry, stem + ("└ " if is_last else "├ ") if parent else ""))
        hidden = Counter(hidden_by.values())
        return [Row(entry, guide, hidden[entry.name]) for entry, guide in rows]

    def _listed(self) -> list[Summary]:
        """Those that pass the filters, with their ancestors."""
        everyone = self.swarm.listed()
        if not self.search and not self.hides_idle:
            return everyone
        kept: set[str] = set()
        for summary in everyone:
            name = summary.name if self._passes(summary) else None
            while name and name not in kept:
                kept.add(name)
                name = parent_of(name)
        return [summary for summary in everyone if summary.name in kept]

    def _passes(self, summary: Summary) -> bool:
        is_at_rest = summary.status == "idle" and not (
            summary.paused or summary.last_error or summary.failure
        )
        is_at_rest &= not summary.questions
        task = self.swarm.resting_task(summary)
        is_at_rest &= not task or task.state in ("done", "cancelled")
        return self.search.lower() in summary.name.lower() and not (self.hides_idle and is_at_rest)
