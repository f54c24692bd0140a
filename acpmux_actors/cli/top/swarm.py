"""What the view knows of the sessions, and which of them it lists."""

from collections import Counter
from typing import NamedTuple

from acpmux_actors.cli.text.summary import delegating, in_tree_order
from acpmux_actors.cli.top.link import News
from acpmux_actors.client import Record
from acpmux_actors.core.names import parent_of, root_of


class Row(NamedTuple):
    summary: Record
    guide: str  # the lines that lead to it from its root
    folded: int  # how many descendants are hidden under it


class Swarm:
    def __init__(self) -> None:
        self.summaries: dict[str, Record] = {}
        self.trees: dict[str, list[Record]] = {}  # by the root's name, root first
        self.delegating: set[str] = set()
        self.folded: set[str] = set()
        self.search = ""
        self.hides_idle = False
        self._pending: list[Record] = []
        self._offers: list[Record] = []
        self._order: list[str] = []

    def take(self, news: News) -> None:
        is_reshaped = news.removed or any(each["sessionId"] not in self.summaries for each in news.changed)
        self.summaries |= {summary["sessionId"]: summary for summary in news.changed}
        for session_id in news.removed:
            self.summaries.pop(session_id, None)
        if is_reshaped:
            self._order = [summary["sessionId"] for summary in in_tree_order(self.summaries.values())]
        self.trees, self.delegating = {}, delegating(self.summaries.values())
        for summary in map(self.summaries.__getitem__, self._order):
            self.trees.setdefault(root_of(summary["name"]), []).append(summary)
        if news.pending is not None:
            self._pending = news.pending
        if news.offers is not None:
            self._offers = news.offers

    @property
    def questions(self) -> list[Record]:
        """The open permission requests, then the offers, each oldest first."""
        return [each for each in [*self._pending, *self._offers] if each["sessionId"] in self.summaries]

    def request_of(self, summary: Record) -> Record | None:
        return next((each for each in self._pending if each["sessionId"] == summary["sessionId"]), None)

    def tree_of(self, summary: Record) -> list[Record]:
        return self.trees[root_of(summary["name"])]

    def first_match(self) -> Record | None:
        return next(filter(self._passes, self._listed()), None)

    def rows(self) -> list[Row]:
        listed = self._listed()
        last_children = {summary["parent"]: summary["name"] for summary in listed}
        stems: dict[str, str] = {}
        hidden_by: dict[str, str] = {}
        rows = []
        for summary in listed:
            name, parent = summary["name"], summary["parent"]
            if parent in hidden_by or (parent in self.folded and not self.search):
                hidden_by[name] = hidden_by.get(parent, parent)
                continue
            stem, is_last = stems.get(parent, ""), last_children[parent] == name
            stems[name] = stem + ("  " if is_last else "│ ") if parent else ""
            rows.append((summary, stem + ("└ " if is_last else "├ ") if parent else ""))
        hidden = Counter(hidden_by.values())
        return [Row(summary, guide, hidden[summary["name"]]) for summary, guide in rows]

    def _listed(self) -> list[Record]:
        """Those that pass the filters, with their ancestors."""
        everyone = [self.summaries[session_id] for session_id in self._order]
        if not self.search and not self.hides_idle:
            return everyone
        kept: set[str] = set()
        for summary in everyone:
            name = summary["name"] if self._passes(summary) else None
            while name and name not in kept:
                kept.add(name)
                name = parent_of(name)
        return [summary for summary in everyone if summary["name"] in kept]

    def _passes(self, summary: Record) -> bool:
        is_at_rest = summary["status"] == "idle" and not summary["paused"] and not summary["lastError"]
        is_at_rest = is_at_rest and not summary.get("failure")
        return self.search.lower() in summary["name"].lower() and not (self.hides_idle and is_at_rest)
