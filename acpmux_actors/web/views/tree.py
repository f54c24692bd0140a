"""The views of a whole tree."""

import asyncio
import os
import re
from collections.abc import Callable
from contextlib import suppress
from itertools import groupby
from typing import Any

from markupsafe import Markup

from acpmux_actors.client import Client
from acpmux_actors.client.results import Summary, Tasks
from acpmux_actors.core.names import branch_for
from acpmux_actors.host.paths import readable_folder
from acpmux_actors.view import board, report_text
from acpmux_actors.view.document import as_markdown
from acpmux_actors.view.reading import read_report
from acpmux_actors.view.text import now_ms
from acpmux_actors.view.timeline import history, picture
from acpmux_actors.web.page import OpenPage, Value
from acpmux_actors.web.views import graph
from acpmux_actors.web.views.paging import Paged

ROWS_PER_PAGE = 100
LOG_BYTES = 16_000  # the end of a check's output
_BAR = {"done": "ink"} | {state: style for state, style in board.STATES.items() if style != "dim"}


def root(page: OpenPage) -> Summary:
    return page.feed.swarm.tree_of(page.session())[0]


def overview(page: OpenPage) -> dict[str, Any]:
    swarm, top = page.feed.swarm, root(page)
    members, tasks = swarm.tree_of(top), swarm.boards.get(top.name)
    rows = [each for each in members if each.status != "idle"] if page.query.get("busy") else None
    listed = tasks.tasks if tasks else []
    columns = {state: [task for task in listed if task.state == state] for state in board.STATES}
    return {
        "title": top.name,
        "root": top,
        "tasks": tasks,
        "started": {each.name for each in members},
        "needs": swarm.needs(top.name),
        "graph": graph.layout(listed),
        "columns": {state: each for state, each in columns.items() if each},
        "shares": [(len(columns[state]), style) for state, style in _BAR.items()],
        "rows": Paged(page, [*swarm.with_unstarted(members)] if rows is None else rows, ROWS_PER_PAGE),
        "output": _end_of(_log(page, top, tasks)) if tasks else "",
    }


def _log(page: OpenPage, top: Summary, tasks: Tasks) -> str | None:
    """Of the check that runs, or else of the last one on the result."""
    if not tasks.checking:
        return tasks.log
    folder = readable_folder(page.feed.home, branch_for(f"{top.name}-check", top.session_id))
    return f"{folder}/check-{tasks.checking.number}.log"


def _end_of(path: str | None) -> str:
    if path and os.path.isfile(path):
        with suppress(OSError), open(path, "rb") as file:
            start = file.seek(max(0, os.path.getsize(path) - LOG_BYTES))
            text = re.sub(r"\x1b\[[0-9;]*[mK]", "", file.read(LOG_BYTES).decode(errors="replace"))
            return text.partition("\n")[2] if start else text
    return ""


def timeline(page: OpenPage) -> dict[str, Any]:
    top = root(page)
    svg = _read(page, top, lambda client, name: picture.draw(history.read(client, name, now_ms())))
    return {"title": f"{top.name}: timeline", "root": top, "picture": svg and Markup(svg)}


def report(page: OpenPage) -> dict[str, Any]:
    top = root(page)
    made = _read(page, top, read_report)
    blocks = [*report_text.blocks(made)] if made else []
    runs = [(kind.__name__, [*run]) for kind, run in groupby(blocks, type)]
    return {"title": f"{top.name}: report", "root": top, "runs": runs, "markdown": as_markdown(blocks)}


def _read(page: OpenPage, top: Summary, reader: Callable[[Client, str], Value]) -> Value | None:
    """In a thread, and again whenever the tree has moved on."""

    def read() -> Value:
        with Client(page.feed.home.path, start=False) as client:
            return reader(client, top.session_id)

    swarm = page.feed.swarm
    progress = [(each.status, each.last_seq) for each in swarm.tree_of(top)], swarm.boards.get(top.name)
    return page.fetched("read", progress, lambda: asyncio.to_thread(read))
