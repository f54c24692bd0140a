"""Merging for the person, as `merge` and `run --merge` do."""

from acpmux_actors.cli import output, question
from acpmux_actors.client import Client, Refusal
from acpmux_actors.client.results import ResultMerged
from acpmux_actors.view.board import SHOWN, short
from acpmux_actors.view.text import indent, some


def merge(client: Client, name: str, *, squash: bool = False, force: bool = False) -> ResultMerged:
    """On a terminal, it asks about tests that were lost."""
    accepts = False
    while True:
        output.stderr.status("Merging. If your branch has moved, the check runs first.")
        try:
            return client.merge(name, squash=squash, force=force, accept_lost_tests=accepts)
        except Refusal as refusal:
            if refusal.reason != "merge.tests_lost" or accepts or not question.can_ask(client):
                raise
            tests = indent(some(refusal.data["tests"], SHOWN, "\n"), "  ")
        finally:
            output.stderr.status("")
        asked = f"These tests were failing, and are now gone or skipped:\n{tests}"
        if not (accepts := question.choose(asked, {"y": "Merge anyway", "n": "Do not merge"}, "n") == "y"):
            raise Refusal("command.declined", "Nothing was merged.")


def describe(merged: ResultMerged) -> str:
    into = merged.into or "HEAD"
    if not merged.has_changed:
        return f"{into} already has all of {merged.branch}"
    return f"merged {merged.branch} into {into}, which is now at {short(merged.commit)}"
