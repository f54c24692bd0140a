"""That a merge brings what the person was shown, and nothing else."""

from acpmux_actors.client import Refusal
from acpmux_actors.client.asynchronous import AsyncClient
from acpmux_actors.client.results import ResultMerged
from acpmux_actors.core.names import is_within
from acpmux_actors.view import board
from acpmux_actors.view.text import some
from acpmux_actors.web.markup import digest

NO_COMMIT = "0" * 40


async def fingerprint(client: AsyncClient, root: str) -> str:
    """It changes with what a review shows: the result, or until there is one the root's own changes."""
    tasks = await client.tasks(root, landings=True)
    return digest(tasks.tip if tasks.landings else (await client.diff(root, patch=True)).patch)


async def refuse_unseen(client: AsyncClient, root: str, seen: str) -> None:
    tasks = await client.tasks(root, landings=True)
    if tasks.queue and not (await client.summary(root)).paused:  # the merge could wait behind it
        advice = f"Nothing was merged, since the work of {some(tasks.queue)} is landing. Review that first."
    elif tasks.branch and tasks.tip == tasks.start and not tasks.landings:
        advice = f"None of this has landed, so there is nothing to merge. Ask {root} to finish."
    elif seen != await fingerprint(client, root):
        advice = "Nothing was merged, since the work has just changed. Review it as it is now."
    else:
        return
    raise Refusal("merge.failed", advice)


async def merge_seen(client: AsyncClient, root: str, seen: str, **options: bool) -> ResultMerged:
    """The tip is read before the work is compared with `seen`, and the merge is held to that tip."""

    async def merge(tip: str) -> ResultMerged:
        await refuse_unseen(client, root, seen)
        return await client.merge(root, tip=tip, **options)

    tasks, changes = await client.tasks(root), (await client.summary(root)).changes
    try:
        return await merge(tasks.tip or (changes.head if changes else NO_COMMIT))
    except Refusal as refusal:
        if refusal.reason != "merge.changed":
            raise
        return await merge(refusal.data["tip"])  # `changes` is only as of the last turn's end


async def cautions(client: AsyncClient, root: str, known: int) -> list[str]:
    """`known` landings were there when the review was opened."""
    tasks, changes = await client.tasks(root, landings=True), (await client.summary(root)).changes
    later = sorted(tasks.landings, key=lambda each: each.at)[known:]
    lists = {
        "Landed since you opened this review": [*dict.fromkeys(each.name for each in later)],
        "Not done, so not merged": [
            each.name for each in board.open_tasks(tasks) if is_within(each.name, root)
        ],
        "Not committed, so not merged": changes.uncommitted if changes else [],
    }
    return [f"{heading}: {some(listed)}." for heading, listed in lists.items() if listed]
