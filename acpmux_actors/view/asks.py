"""What an agent asks of the person, a permission or an answer, with the ways to reply."""

import shlex
from typing import TypeAlias

from acpmux_actors.client import results
from acpmux_actors.client.results import PendingPermission
from acpmux_actors.view import tool_calls
from acpmux_actors.view.text import Span, indent, one_line

Question: TypeAlias = results.questions.OpenQuestion


def subject(request: PendingPermission) -> str:
    return tool_calls.subject(request.tool_call, request.command)


def rules(added: list[str]) -> str:
    return ", ".join(one_line(shlex.quote(rule)) for rule in added)


def of_request(request: PendingPermission, numbered: bool = True) -> list[Span]:
    """Lines: what it would do, the agent's own options, and the rules that would allow it."""
    lines = [*tool_calls.details(request.tool_call, request.command, request.directory)]
    for number, option in enumerate(request.options, 1):
        key = f"{number}." if numbered else f"--option {one_line(shlex.quote(option['optionId']))}:"
        lines.append((f"  {key} {one_line(option.get('name', ''))}\n", "dim"))
    if request.rules:
        lines.append((f"  {'For the tree' if numbered else '--tree'}: allow {rules(request.rules)}\n", "dim"))
    return lines


def choices(question: Question) -> dict[str, results.questions.Choice]:
    """Its options, by what to type: a number, unless a label is one."""
    has_numbers = any(each.label.strip().isdecimal() for each in question.options)
    return {each.label if has_numbers else str(at): each for at, each in enumerate(question.options, 1)}


def of_question(question: Question) -> list[Span]:
    """Lines: its whole text, and its options."""
    lines: list[Span] = [indent(question.text, tool_calls.MARGIN) + "\n"]
    for key, option in choices(question).items():
        bullet = "-" if key == option.label else f"{key}."
        about = f": {one_line(option.description)}" if option.description else ""
        lines += [f"  {bullet} {one_line(option.label)}", (about, "dim"), "\n"]
    return lines


def how_to_answer(question: Question) -> str:
    if not question.options:
        return "your answer"
    options = "options, with commas between" if question.takes == "several" else "an option"
    return options if question.only_options else f"{options}, or your own words"
