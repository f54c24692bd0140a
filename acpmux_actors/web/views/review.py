"""Diffs: a tree's result, one task's share of it, or a session's changes."""

import asyncio
from collections import Counter
from functools import lru_cache
from itertools import islice
from typing import Any, NamedTuple

from markupsafe import Markup

from acpmux_actors.client import Refusal, as_dict
from acpmux_actors.client.results import Diff, FileDiff
from acpmux_actors.core.work import DiffSize
from acpmux_actors.view.text import clip
from acpmux_actors.web import hunks
from acpmux_actors.web.hunks import FilePatch, PatchLine
from acpmux_actors.web.markup import digest
from acpmux_actors.web.page import OpenPage
from acpmux_actors.web.views import session, tree
from acpmux_actors.web.views.paging import Paged

LINES_PER_PAGE = 600
HEADING_LINES = 4  # what a file counts for, beside its lines
LONGEST_LINE = 5000
FILES_LISTED = 400
REREAD_MS = 3000  # during a turn, whose edits no event tells of
_ROW = (
    '<div class="row {kind}" id="{key}-{kind}{number}"><button tabindex="{tab}" data-sign="{sign}">{number}'
    "</button><code>{code}</code></div>"
)
_KINDS = {"+": "added", "-": "removed", "=": "same"}


class FileSection(NamedTuple):
    """As much of one file as is on one page."""

    key: str
    file: FilePatch
    start: int  # the first of its rows


class ReadDiff(NamedTuple):
    diff: Diff
    sizes: dict[str, FileDiff]
    starts: dict[str, tuple[int, str]]  # by path: its page, and its key
    sections: Paged[list[FileSection]]
    rows: dict[str, Markup]  # of the sections on this page, by key


def review(page: OpenPage) -> dict[str, Any]:
    top, client = tree.root(page), page.feed.client
    tasks, whose = page.feed.swarm.boards.get(top.name), page.query.get("task") or top.name
    tip = tasks and tasks.tip
    landed = page.fetched("landed", tip, lambda: client.tasks(top.name, landings=True))
    landings: dict[str, DiffSize] = {}  # by author
    for each in landed.landings if landed else ():
        landings[each.name] = landings.get(each.name, DiffSize()) + DiffSize(**as_dict(each.size))
    facts = {"title": f"{top.name}: review", "root": top, "tasks": tasks, "landings": landings}
    return facts | _diff(page, whose, (tip, top.changes))


def changes(page: OpenPage) -> dict[str, Any]:
    summary = page.session()
    age = page.now() - summary.turn.started_at if summary.turn and summary.status == "running" else 0
    version = summary.worked_ms, summary.changes, age // REREAD_MS
    tasks = page.feed.swarm.boards.get(summary.name)
    return session.facts(page, summary) | _diff(page, summary.name, (version, tasks and tasks.tip))


def _diff(page: OpenPage, whose: str, version: object) -> dict[str, Any]:
    only = page.query.get("file")

    async def read() -> ReadDiff:
        diff = await page.feed.client.diff(whose, patch=True, paths=[only] if only else [])
        return await asyncio.to_thread(_laid_out, page, diff)

    try:
        return {"whose": whose, "read": page.fetched("diff", version, read), "most_files": FILES_LISTED}
    except Refusal as refusal:
        return {"whose": whose, "read": None, "no_diff": refusal.message}


def _laid_out(page: OpenPage, diff: Diff) -> ReadDiff:
    pages: list[list[FileSection]] = [[]]
    starts: dict[str, tuple[int, str]] = {}
    room, seen = LINES_PER_PAGE, Counter[str]()  # a task that has landed twice may have a file twice
    for file in hunks.parse(diff.patch or ""):
        seen[file.path] += 1
        key = f"f{digest((file.path, seen[file.path]))}"
        for start in range(0, len(file.rows) or 1, LINES_PER_PAGE):
            size = min(LINES_PER_PAGE, len(file.rows) - start) + HEADING_LINES
            if pages[-1] and size > room:
                pages, room = [*pages, []], LINES_PER_PAGE
            pages[-1].append(FileSection(key, file, start))
            room -= size
            starts.setdefault(file.path, (len(pages), key))
    paged = Paged(page, pages, 1)
    rows = {
        key: _rows(key, file.path, tuple(islice(file.lines(), start, start + LINES_PER_PAGE)))
        for key, file, start in paged.shown[0]
    }
    return ReadDiff(diff, {each.path: each for each in diff.files}, starts, paged, rows)


@lru_cache(128)  # most files are as they were when a diff is read again
def _rows(key: str, path: str, whole: tuple[PatchLine, ...]) -> Markup:
    """Only the first line is a stop for Tab. The arrow keys go on from there."""
    lines = [line._replace(text=clip(line.text, LONGEST_LINE)) for line in whole]
    rows, tab = [], 0
    for (sign, number, _), code in zip(lines, hunks.marked(path, lines), strict=True):
        if sign == "@":
            rows.append(f'<div class="hunk">{code}</div>')
        else:
            facts = {"kind": _KINDS[sign], "sign": sign, "number": number, "code": code}
            rows.append(_ROW.format(key=key, tab=tab, **facts))
            tab = -1
    return Markup("".join(rows))
