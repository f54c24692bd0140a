"""Whose line a comment is on."""

from acpmux_actors.client.asynchronous import AsyncClient
from acpmux_actors.core.names import parent_of
from acpmux_actors.web import hunks


async def author(client: AsyncClient, name: str, path: str, sign: str, code: str) -> str:
    """In a tree's result, the last to land that line, or else that file. In any other diff, its session."""
    if parent_of(name):
        return name
    landings = (await client.tasks(name, landings=True)).landings
    alive, of_file = {each.name for each in await client.sessions(name)}, None
    for candidate in dict.fromkeys(each.name for each in reversed(landings)):
        if candidate == name or candidate not in alive:  # the root's diff is the whole result
            continue
        files = hunks.parse((await client.diff(candidate, patch=True, paths=[path])).patch or "")
        if any((line.sign, line.text) == (sign, code) for file in files for line in file.lines()):
            return candidate
        of_file = of_file or (candidate if files else None)
    return of_file or name
