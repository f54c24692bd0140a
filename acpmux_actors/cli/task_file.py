"""The file that `--tasks` names: JSON as for AddTasks, or Markdown with a heading for each task."""

import os
import re
import unicodedata
from collections.abc import Iterator

import click
import msgspec
from markdown_it import MarkdownIt

from acpmux_actors.client.request import encode
from acpmux_actors.core import names
from acpmux_actors.core.errors import Refusal
from acpmux_actors.core.tasks import check_list
from acpmux_actors.core.vocabulary import Json
from acpmux_actors.features.work.tasks import AddTasks, NewTasks

_AFTER = re.compile(r"[\s*_`>+-]*after[\s*_`]*:[*_`]*(.*)", re.IGNORECASE)
_SHAPE = 'Give a list such as [{"name": "docs", "brief": "Write the docs", "after": ["api"]}].'


def read(path: str) -> list[Json]:
    """A list that is valid as a whole. `-` is stdin."""
    with click.open_file(os.path.expanduser(path), encoding="utf-8-sig", errors="surrogateescape") as file:
        text = re.sub(r"\r\n?", "\n", click.unstyle(file.read()))
    try:
        encode(text)
        is_json = path.lower().endswith(".json") or (
            text.lstrip().startswith(("[", "{")) and not path.lower().endswith(".md")
        )
        given = msgspec.json.decode(text) if is_json else list(_from_markdown(text))
        if not (given or is_json):
            raise Refusal("task.invalid", "It has no tasks. Begin each with a line such as `## name`.")
        is_wrapped = isinstance(given, dict)
        tasks = msgspec.convert(given, AddTasks).tasks if is_wrapped else msgspec.convert(given, NewTasks)
        check_list([(task.name, task.after or []) for task in tasks])
    except (msgspec.DecodeError, RecursionError) as error:
        raise Refusal("task.invalid", f"{path}: {error}." + f" {_SHAPE}" * is_json) from None
    except Refusal as refusal:
        raise Refusal(refusal.reason, f"{path}: {refusal.message}") from None
    return list(msgspec.to_builtins(tasks))


def _from_markdown(text: str) -> Iterator[Json]:
    # Markdown wants a plain space after ##. Without this, such a task would join the one before it.
    spaced = re.sub(r"(?m)^##(?!#)[^\S\n]*", "## ", text)
    tokens, lines = MarkdownIt().disable("inline").parse(spaced), text.split("\n")
    headings = {  # by line; one in a code block, a quote or a list is none
        token.map[0]: tokens[index + 1].content
        for index, token in enumerate(tokens)
        if (token.type, token.markup, token.level) == ("heading_open", "##", 0) and token.map
    }
    named = {heading: _name(heading) or f"task-{n}" for n, heading in enumerate(headings.values(), 1)}
    starts = [*headings, len(lines)]
    shared = "\n".join(lines[: starts[0]]).strip()
    for (start, heading), end in zip(headings.items(), starts[1:], strict=True):
        body, earlier = "\n".join(lines[start + 1 : end]).strip("\n"), []
        first, _, rest = body.lstrip().partition("\n")
        if found := _AFTER.fullmatch(first):
            given = found[1].strip()
            body, earlier = rest, [given] if given in named else [each.strip() for each in given.split(",")]
        body = body.strip("\n").rstrip()
        title = "" if heading == named[heading] and body else heading  # it may say more than the name does
        if not title and not body:
            raise Refusal("task.invalid", f"The task on line {start + 1} is empty. Say what is to be done.")
        yield {
            "name": named[heading],
            "brief": "\n\n".join(filter(None, [shared, title, body])),
            "after": [named.get(each) or _name(each) or each for each in earlier if each],
        }


def _name(heading: str) -> str:
    """Empty if it has no Latin letter or digit."""
    plain = heading.strip("`*")
    if names.is_valid(plain):
        return plain
    letters = "".join(
        each for each in unicodedata.normalize("NFKD", plain) if not unicodedata.combining(each)
    )
    return "-".join(re.findall(r"[a-z0-9_]+", letters.lower()))[: names.LONGEST].rstrip("-")
