"""An agent's questions for the person, and how a typed answer fills in an ACP form."""

import json
import re
from typing import Literal

from acpmux_actors.core.errors import Refusal
from acpmux_actors.core.vocabulary import Json, Stored

MOST_OPEN = 50  # for one session
MOST_OPTIONS = 50
TEXT_CHARS = 10_000

_NOTE_ENDINGS = ("_custom", "_note")  # of the field in which another's answer may be given in free words
_TRUTHS = {"yes": True, "no": False}


class Option(Stored):
    label: str
    description: str = ""
    value: bytes = b""  # JSON, in a form


class FormField(Stored):
    """Where the answer goes in an agent's `elicitation/create`."""

    request_id: bytes
    name: str
    type: str
    note: str | None = None


class Question(Stored, kw_only=True):
    text: str
    options: list[Option] = []
    at: int
    field: FormField | None = None  # None once the answer must go as mail
    blocks: bool = False  # the turn waits for it

    @property
    def takes(self) -> Literal["text", "one", "several"]:
        """What an answer is. Beside options, free words may be possible too."""
        return "several" if self.field and self.field.type == "array" else "one" if self.options else "text"


def of_form(request_id: bytes, message: str, schema: Json, at: int) -> list[Question]:
    """One for each field. A form with none asks only for a yes or no."""
    given = schema.get("properties")
    fields = (
        {name: each for name, each in given.items() if isinstance(each, dict)}
        if isinstance(given, dict)
        else {}
    )
    notes = {name + ending: name for name in fields for ending in _NOTE_ENDINGS if name + ending in fields}
    asked = {name: each for name, each in fields.items() if name not in notes} or {"": {"type": "boolean"}}
    questions = []
    for name, each in asked.items():
        # Agents differ in which of the two is the question, and which its heading.
        own = [str(each[key]) for key in ("title", "description") if each.get(key)] or [name] * (
            len(asked) > 1
        )
        note = next((key for key, owner in notes.items() if owner == name), None)
        field = FormField(request_id, name, str(each.get("type", "string")), note)
        text = "\n".join(dict.fromkeys(filter(None, (message, *own))))[:TEXT_CHARS]
        questions.append(Question(text=text, options=_options(each)[:MOST_OPTIONS], at=at, field=field))
    return questions


def _options(field: Json) -> list[Option]:
    if field.get("type") == "boolean":
        return [Option(word, value=json.dumps(truth).encode()) for word, truth in _TRUTHS.items()]
    shape = field["items"] if isinstance(field.get("items"), dict) else field
    listed: list[object] = next(
        (shape[key] for key in ("oneOf", "anyOf", "enum") if isinstance(shape.get(key), list)), []
    )
    choices = [each if isinstance(each, dict) else {"const": each} for each in listed]
    return [
        Option(
            str(each.get("title") or each.get("const"))[:TEXT_CHARS],
            str(each.get("description") or "")[:TEXT_CHARS],
            json.dumps(each.get("const")).encode(),
        )
        for each in choices
    ]


def chosen(question: Question, answer: str) -> list[Option]:
    """The options that an answer names, by label or by number. None, if it says anything else."""
    by_word = {str(number): each for number, each in enumerate(question.options, 1)}
    if any(each.label.strip().isdecimal() for each in question.options):
        by_word = {}  # "2" would mean two things
    by_word |= {each.label.strip().casefold(): each for each in question.options}
    whole = answer.strip().casefold()
    words = re.split(r"\s*,\s*", whole) if question.takes == "several" and whole not in by_word else [whole]
    return [by_word[word] for word in dict.fromkeys(words)] if set(words) <= by_word.keys() else []


def in_words(question: Question, answer: str) -> str:
    return ", ".join(each.label for each in chosen(question, answer)) or answer


def filled_in(question: Question, answer: str) -> Json:
    field, values = question.field, [json.loads(each.value) for each in chosen(question, answer)]
    assert field
    if values:
        return {field.name: values if field.type == "array" else values[0]}
    if question.options and field.note:
        return {field.note: answer}
    if question.options:
        labels = ", ".join(each.label for each in question.options)
        raise Refusal("question.invalid_answer", f"The agent takes only these answers: {labels}.")
    try:
        convert = {"integer": int, "number": float, "array": lambda text: re.split(r"\s*,\s*", text)}
        value = convert[field.type](answer) if field.type in convert else answer  # type: ignore[operator]
        return {field.name: json.loads(json.dumps(value, allow_nan=False))}
    except ValueError:
        raise Refusal(
            "question.invalid_answer", f"The agent takes only an answer of type {field.type}."
        ) from None
