"""What each address shows. A view gathers facts for the template of its name, and never waits."""

from collections.abc import Callable
from typing import Any

from acpmux_actors.client import Refusal
from acpmux_actors.web.markup import TEMPLATES
from acpmux_actors.web.page import OpenPage
from acpmux_actors.web.views import home, review, session, tree

# By the first part of the address. The rest of it is a session's name.
VIEWS: dict[str, Callable[[OpenPage], dict[str, Any]]] = {
    "needs": home.needs,
    "trees": home.trees,
    "new": home.new,
    "search": home.search,
    "tree": tree.overview,
    "timeline": tree.timeline,
    "report": tree.report,
    "review": review.review,
    "session": session.transcript,
    "changes": review.changes,
    "mailbox": session.mailbox,
}


def draw(page: OpenPage) -> str:
    swarm, view = page.feed.swarm, page.view or "needs"
    needs = swarm.needs()
    shared = {"page": page, "swarm": swarm, "view": view, "all_needs": needs} | home.sidebar(page, needs)
    try:
        if view not in VIEWS:
            raise Refusal("method.unknown", "There is no page at this address.")
        facts = VIEWS[view](page)
    except Refusal as refusal:
        view, facts = "refused", {"title": page.name or "Not found", "refusal": refusal}
    page.title = f"({len(needs)}) " * bool(needs) + f"{facts['title']} · acpmux"
    return TEMPLATES.get_template(f"{view}.html").render(shared | facts)
