"""What `run` and `new` give a new session: a message, the person's tasks, or both."""

from collections.abc import Callable
from typing import Any, NamedTuple

import click

from acpmux_actors.cli import question
from acpmux_actors.cli.attachments import with_files
from acpmux_actors.cli.params import at_most_one, mention_unread_input, message
from acpmux_actors.client import Client, Refusal
from acpmux_actors.client.results import Summary
from acpmux_actors.client.verbs import Content

tasks_option = click.option(
    "--tasks",
    type=click.Path(dir_okay=False, allow_dash=True),
    help="Add the tasks in this Markdown or JSON file. In a git repository their work lands on one branch.",
)


def make_it_land(options: dict[str, Any]) -> None:
    """Sets the options of a root as --check does, unless they rule that out."""
    if options["worktree"] is not False and not options["host"]:
        options["worktree"] = options["worktrees"] = True


class FirstWork(NamedTuple):
    text: Content | None
    tasks: list[dict[str, Any]]

    @classmethod
    def read(cls, text: str | None, stdin: bool, path: str | None, options: dict[str, Any]) -> "FirstWork":
        """Refuses what is wrong with it, before anything is started. Tasks may add to `options`."""
        at_most_one(tasks=path, parent=options["parent"])
        if path == "-" and (stdin or text == "-"):
            raise click.UsageError("Only one of TEXT and --tasks can come from stdin.")
        tasks, attached = [], options.pop("attached")
        if path is not None:
            from acpmux_actors.cli import task_file
            from acpmux_actors.system.projects import checkout_of

            tasks = task_file.read(path)
            if checkout_of(options["cwd"] or "."):  # in one directory they would undo each other's work
                make_it_land(options)
        if text is not None or stdin:
            return cls(with_files(message(text, stdin), attached), tasks)
        if attached:
            raise click.UsageError("--attach goes with a message. Give TEXT too.")
        mention_unread_input()
        return cls(None, tasks)

    def create(self, client: Client, make: Callable[..., Summary], **options: Any) -> Summary:
        if self.tasks and client.is_agent:
            raise Refusal("permission.person_required", "--tasks starts a tree. An agent calls AddTasks.")
        return question.create(client, make, **options)

    def give(self, client: Client, session: Summary) -> None:
        """If it is refused, the session goes too."""
        try:
            if self.tasks:
                client.add_tasks(session.session_id, self.tasks)
            if self.text is not None:
                client.send(session.session_id, self.text)
        except Refusal as refusal:
            if self.tasks and not refusal.reason.startswith("daemon."):
                client.remove(session.session_id, tree=True)
            raise
