"""Whose line a comment is on."""

from acpmux_actors.client.asynchronous import AsyncClient
from acpmux_actors.core.names import parent_of
from acpmux_actors.web import hunks
from acpmux_actors.web.hunks import PatchLine

QUOTED_CHARS = 200  # of the line that a comment is on
NEIGHBOURS = 20  # on each side, which tell equal lines apart


async def author(client: AsyncClient, name: str, path: str, line: PatchLine) -> str:
    """In a tree's result, who changed that line, or for an unchanged one that file. Else the diff's owner."""
    if parent_of(name):
        return name
    landings = (await client.tasks(name, landings=True)).landings
    alive = {each.name for each in await client.sessions(name)} - {name}  # the root's diff is the whole
    whole = await _lines(client, name, path, line.sign)
    at = min(_places(whole, line), key=lambda at: abs(whole[at].number - line.number), default=None)
    best, most = name, 0
    for candidate in dict.fromkeys(each.name for each in reversed(landings) if each.name in alive):
        own = await _lines(client, candidate, path, line.sign)
        if own and line.sign == "=":
            return candidate
        for place in _places(own, line):
            if (likeness := 1 if at is None else _likeness(whole, at, own, place)) > most:
                best, most = candidate, likeness
    return best


async def _lines(client: AsyncClient, name: str, path: str, sign: str) -> list[PatchLine]:
    """Of the version, old or new, that has lines with that sign."""
    files = hunks.parse((await client.diff(name, patch=True, paths=[path])).patch or "")
    return [each for file in files for each in file.lines() if each.sign != ("+" if sign == "-" else "-")]


def _places(lines: list[PatchLine], line: PatchLine) -> list[int]:
    start = line.text[:QUOTED_CHARS].rstrip()
    same = (at for at, each in enumerate(lines) if each.text[:QUOTED_CHARS].rstrip() == start)
    return [at for at in same if lines[at].sign == line.sign]


def _likeness(one: list[PatchLine], at: int, other: list[PatchLine], place: int) -> int:
    """How many lines in a row are the same around the two places."""
    found = 1
    for step in -1, 1:
        for far in range(step, step * NEIGHBOURS, step):
            is_inside = 0 <= at + far < len(one) and 0 <= place + far < len(other)
            if not is_inside or one[at + far].text != other[place + far].text:
                break
            found += 1
    return found
