"""The sessions that a client knows of, how each stands, and what needs the person."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Literal, NamedTuple

from acpmux_actors.client import results
from acpmux_actors.client.results import Event, Notification, PendingPermission, Summary
from acpmux_actors.client.subscriptions import CHANGED, EVENT, REMOVED
from acpmux_actors.core.names import is_within, parent_of, root_of
from acpmux_actors.view import tool_calls, words
from acpmux_actors.view.text import Span, duration, one_line


class Need(NamedTuple):
    """Something that does not go on without the person."""

    kind: Literal["permission", "offer", "pause", "failure", "unreachable", "stall"]
    session_id: str
    heading: str  # acpmux's own words
    cause: str  # which may be an agent's
    remedy: str
    request: PendingPermission | None = None
    offer: results.offers.OpenOffer | None = None

    @classmethod
    def of_request(cls, request: PendingPermission) -> "Need":
        heading, title = f"{request.name} asks permission", tool_calls.title(request.tool_call)
        remedy = f"Answer with `acpmux session allow {request.name} {request.permission_id}`, or deny."
        return cls("permission", request.session_id, heading, title, remedy, request=request)

    @classmethod
    def of_offer(cls, offer: results.offers.OpenOffer) -> "Need":
        remedy = f"Answer with `acpmux offers accept {offer.offer_id}`, or dismiss."
        return cls("offer", offer.session_id, f"{offer.name} offers", offer.title, remedy, offer=offer)

    @property
    def line(self) -> str:
        return f"{self.heading}: {one_line(self.cause)}"


class SlotUse(NamedTuple):
    active: int
    capacity: int
    waiting: int


class SwarmState:
    """Made from `sessions` or `watch`, and kept fresh by `take`. Its owner sets `requests` and `offers`."""

    def __init__(self, summaries: Iterable[Summary] = ()) -> None:
        self.summaries = {summary.session_id: summary for summary in summaries}
        self.requests: list[PendingPermission] = []
        self.offers: list[results.offers.OpenOffer] = []
        self.has_stale_requests = True  # no notification brings them

    def take(self, notification: Notification) -> Event | None:
        """Returns the event, if it is one."""
        if notification[0] == EVENT:
            return notification[1]
        if notification[0] == CHANGED:
            summary = notification[1]
            before = self.summaries.get(summary.session_id)
            self.summaries[summary.session_id] = summary
            self.has_stale_requests |= "needs_person" in (summary.status, before and before.status)
            self._forget("trees", "_delegating", *["_order"] * (not before))
        elif notification[0] == REMOVED:
            self.summaries.pop(notification[1].session_id, None)
            self._forget("trees", "_delegating", "_order")
        elif notification[0] == "_acpmux/offers_changed":
            self.offers = notification[1].offers
        return None

    def take_requests(self, requests: list[PendingPermission]) -> None:
        self.requests = [request for request in requests if request.session_id in self.summaries]
        self.has_stale_requests = False

    def _forget(self, *cached: str) -> None:
        for name in cached:
            vars(self).pop(name, None)

    @cached_property
    def _order(self) -> list[str]:
        paths: dict[str | None, list[tuple[int, str]]] = {}
        for summary in sorted(self.summaries.values(), key=lambda summary: summary.name):
            paths[summary.name] = [*paths.get(summary.parent, []), (summary.created_at, summary.name)]
        return sorted(self.summaries, key=lambda session_id: paths[self.summaries[session_id].name])

    def listed(self, top: str | None = None) -> list[Summary]:
        """Each session before its descendants, and siblings oldest first."""
        everyone = map(self.summaries.__getitem__, self._order)
        return [summary for summary in everyone if not top or is_within(summary.name, top)]

    @cached_property
    def trees(self) -> dict[str, list[Summary]]:
        """By the root's name, root first."""
        trees: dict[str, list[Summary]] = {}
        for summary in self.listed():
            trees.setdefault(root_of(summary.name), []).append(summary)
        return trees

    def tree_of(self, summary: Summary) -> list[Summary]:
        return self.trees[root_of(summary.name)]

    def slots(self, summary: Summary) -> SlotUse:
        """Of its whole tree."""
        root, *below = self.tree_of(summary)
        assert root.tree
        waiting = sum(each.status == "waits_for_slot" for each in below)
        return SlotUse(sum(each.holds_slot for each in below), root.tree.capacity, waiting)

    def tree_facts(self, summary: Summary) -> list[str]:
        """Its tree's slots, usage and any budget."""
        tree = self.tree_of(summary)[0].tree
        assert tree
        facts = words.slots(*self.slots(summary)), words.usage(tree.spent), words.budget(tree.budget, "")
        return list(filter(None, facts))

    def at_work(self) -> list[str]:
        return [summary.name for summary in self.listed() if summary.status != "idle"]

    @cached_property
    def _delegating(self) -> set[str]:
        above: set[str] = set()
        for name in map(parent_of, self.at_work()):
            while name and name not in above:
                above.add(name)
                name = parent_of(name)
        return above

    def status(self, summary: Summary) -> words.StatusWords:
        key: str = "stalled" if summary.stalled else summary.status
        if key == "idle" and (summary.paused or summary.name in self._delegating):
            key = "paused" if summary.paused else "delegating"
        elif key == "idle":
            key = "errored" if summary.failure else summary.last_outcome or key
        return words.STATUSES[key]

    def status_line(self, summary: Summary, now: int) -> Span:
        """The plain word, with how long it has held."""
        text, _, _, style, _ = self.status(summary)
        if summary.status == "idle":
            return text, style
        if since := summary.turn.started_at if summary.turn else summary.waiting_since:
            text += f" {duration(now - since)}"
        elif summary.retry_at:
            text += f" in {duration(summary.retry_at - now)}"
        if (silence := words.silence_ms(summary, now)) >= 1000:
            text += f", silent {duration(silence)}"
        return text + (", paused" if summary.paused else ""), style

    def needs(self, top: str | None = None) -> list[Need]:
        """Permission requests, then offers, then the sessions that are stuck."""
        shown = {summary.session_id: summary for summary in self.listed(top)}
        asked = [*map(Need.of_request, self.requests), *map(Need.of_offer, self.offers)]
        return [need for need in asked if need.session_id in shown] + list(_stuck(shown.values()))


def _stuck(summaries: Iterable[Summary]) -> Iterator[Need]:
    """One act pauses a whole tree, and is told once."""
    pauses: dict[str | None, str | None] = {}
    for each in summaries:
        name, pauses[each.name] = each.name, each.paused
        if each.paused and each.paused != pauses.get(each.parent):
            yield Need("pause", each.session_id, f"{name} is paused", each.paused, words.how_to_resume(each))
        elif each.status == "unreachable":
            yield Need(
                "unreachable",
                each.session_id,
                f"{name} is unreachable",
                f"on {each.host}",
                "See `acpmux doctor`.",
            )
        elif each.stalled:
            remedy = f"See `acpmux session tail {name}`. `acpmux session cancel {name}` ends the turn."
            yield Need("stall", each.session_id, f"{name} has stalled", "its agent is silent", remedy)
        elif each.status == "idle" and each.failure:
            yield Need(
                "failure",
                each.session_id,
                f"{name} failed",
                each.failure,
                f"See `acpmux session tail {name}`.",
            )
