"""The views that are not of one tree."""

import os
from collections import Counter
from typing import Any, get_args

from acpmux_actors.client import Refusal
from acpmux_actors.client.results import Summary
from acpmux_actors.core.names import root_of
from acpmux_actors.core.vocabulary import Policy
from acpmux_actors.view.swarm import Need
from acpmux_actors.web.page import OpenPage
from acpmux_actors.web.views.paging import Paged

LATEST_TREES, TREES_PER_PAGE, NEEDS_PER_PAGE = 15, 100, 30
HITS = 100


def _roots(page: OpenPage) -> list[Summary]:
    """The newest first."""
    return [members[0] for members in reversed(page.feed.swarm.trees.values())]


def sidebar(page: OpenPage, needs: list[Need]) -> dict[str, Any]:
    """The latest trees, and any older one that is open or needs the person."""
    summaries = page.feed.swarm.summaries
    waiting = Counter(
        root_of(summaries[each.session_id].name) for each in needs if each.session_id in summaries
    )
    roots = _roots(page)
    older = [each for each in roots[LATEST_TREES:] if each.name in waiting or each.name == root_of(page.name)]
    return {"roots": roots[:LATEST_TREES] + older[:LATEST_TREES], "waiting": waiting}


def needs(page: OpenPage) -> dict[str, Any]:
    return {"title": "Needs you", "needs": Paged(page, page.feed.swarm.needs(), NEEDS_PER_PAGE)}


def trees(page: OpenPage) -> dict[str, Any]:
    return {"title": "Trees", "trees": Paged(page, _roots(page), TREES_PER_PAGE)}


def new(page: OpenPage) -> dict[str, Any]:
    directory, agents = page.kept("directory", os.getcwd), {each.harness for each in _roots(page)}
    return {
        "title": "New tree",
        "directory": directory,
        "policies": get_args(Policy),
        "agents": sorted(agents),
    }


def search(page: OpenPage) -> dict[str, Any]:
    text, under = page.query.get("q", "").strip(), page.query.get("in") or None
    facts: dict[str, Any] = {
        "title": "Search",
        "text": text,
        "under": under,
        "most": HITS,
        "matches": None,
        "problem": None,
    }
    facts["places"] = [*dict.fromkeys(filter(None, [under, *(each.name for each in _roots(page)[:HITS])]))]
    try:
        if text:
            facts["matches"] = page.fetched(
                "search", 0, lambda: page.feed.client.search(text, under, limit=HITS)
            )
    except Refusal as refusal:
        facts["problem"] = refusal.message
    return facts
