"""Diffs: a tree's result, one task's share of it, or a session's changes."""

import asyncio
from collections import Counter
from functools import lru_cache
from itertools import islice
from typing import Any, NamedTuple

from markupsafe import Markup

from acpmux_actors.client import Refusal, as_dict
from acpmux_actors.client.results import Diff, FileDiff, Summary
from acpmux_actors.core.work import DiffSize
from acpmux_actors.view.text import count
from acpmux_actors.web import hunks, merging
from acpmux_actors.web.hunks import FilePatch, PatchLine
from acpmux_actors.web.markup import digest
from acpmux_actors.web.page import OpenPage
from acpmux_actors.web.views import session, tree
from acpmux_actors.web.views.paging import Paged

LINES_PER_PAGE = 600
HEADING_LINES = 4  # what a file counts for, beside its lines
LONGEST_LINE = 5000  # the rest is folded
FILES_LISTED = 400
REREAD_MS = 3000  # during a turn, whose edits no event tells of
_ROW = (
    '<div class="row {kind}" id="{key}-{kind}{number}"><button tabindex="{tab}" data-sign="{sign}">{number}'
    "</button><code>{code}</code>{ending}</div>"
)
_FOLDED = Markup("{}<details><summary>{}</summary>{}</details>")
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
    fingerprint: str  # of what there was to merge, just before this was read


def review(page: OpenPage) -> dict[str, Any]:
    top, client = tree.root(page), page.feed.client
    tasks, whose = page.feed.swarm.boards.get(top.name), page.query.get("task") or top.name
    tip = tasks and tasks.tip
    landed = page.fetched("landed", tip, lambda: client.tasks(top.name, landings=True))
    landings: dict[str, DiffSize] = {}  # by author
    for each in landed.landings if landed else ():
        landings[each.name] = landings.get(each.name, DiffSize()) + DiffSize(**as_dict(each.size))
    facts: dict[str, Any] = {
        "title": f"{top.name}: review",
        "root": top,
        "tasks": tasks,
        "landings": landings,
    }
    version = tip, None if landings else _progress(page, top)
    facts["known"] = landed and len(landed.landings)
    return facts | _diff(page, whose, version, top.name)


def changes(page: OpenPage) -> dict[str, Any]:
    summary = page.session()
    tasks = page.feed.swarm.boards.get(summary.name)
    version = _progress(page, summary), tasks and tasks.tip
    return session.facts(page, summary) | _diff(page, summary.name, version)


def _progress(page: OpenPage, summary: Summary) -> object:
    """It changes whenever the session's files may have."""
    age = page.now() - summary.turn.started_at if summary.turn and summary.status == "running" else 0
    return summary.worked_ms, summary.changes, age // REREAD_MS


def _diff(page: OpenPage, whose: str, version: object, to_merge: str = "") -> dict[str, Any]:
    only, client = page.query.get("file"), page.feed.client

    async def read() -> ReadDiff:
        fingerprint = to_merge and await merging.fingerprint(client, to_merge)
        diff = await client.diff(whose, patch=True, paths=[only] if only else [])
        return await asyncio.to_thread(_laid_out, page, diff, fingerprint)

    try:
        return {"whose": whose, "read": page.fetched("diff", version, read), "most_files": FILES_LISTED}
    except Refusal as refusal:
        return {"whose": whose, "read": None, "no_diff": refusal.message}


def _laid_out(page: OpenPage, diff: Diff, fingerprint: str) -> ReadDiff:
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
    return ReadDiff(diff, {each.path: each for each in diff.files}, starts, paged, rows, fingerprint)


@lru_cache(128)  # most files are as they were when a diff is read again
def _rows(key: str, path: str, lines: tuple[PatchLine, ...]) -> Markup:
    """Only the first line is a stop for Tab. The arrow keys go on from there."""
    rows, tab = [], 0
    for (sign, number, text, ending), code in zip(lines, hunks.marked(path, lines), strict=True):
        if rest := text[LONGEST_LINE:]:
            code = _FOLDED.format(text[:LONGEST_LINE], count(len(rest), "more character"), rest)
        if sign == "@":
            rows.append(f'<div class="hunk">{code}</div>')
        else:
            facts = {"kind": _KINDS[sign], "sign": sign, "number": number, "code": code}
            facts["ending"] = ending and f'<span class="ending">{ending}</span>'
            rows.append(_ROW.format(key=key, tab=tab, **facts))
            tab = -1
    return Markup("".join(rows))
