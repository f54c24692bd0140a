"""Adds new fields to stored-fields.json: python -m tests.store.stored_fields

A record leaves out values that equal their default, so a default is as much a part of the format as a name.
"""

import json
from pathlib import Path
from typing import get_args

import msgspec
from msgspec import inspect

from acpmux_actors import features  # noqa: F401  (it declares their tables)
from acpmux_actors.core.state import SessionState
from acpmux_actors.protocol.events import KINDS
from acpmux_actors.protocol.frames import ToHost
from acpmux_actors.store.database import TABLES

LIST = Path(__file__).with_name("stored-fields.json")
RECORDS = {"sessions": SessionState} | {each.name: each.record for each in TABLES if each.column == "record"}


def current():
    """Each stored field, word and event kind, with what reading it depends on."""
    found = {f"event {kind}": "kind" for kind in KINDS}
    for shape in (*RECORDS.values(), *KINDS.values(), *get_args(ToHost)):
        _collect(inspect.type_info(shape), "", found)
    return found


def _collect(info, owner, found):
    if isinstance(info, inspect.LiteralType):
        found |= {f"{owner} = {word}": "word" for word in info.values}
    is_positional = isinstance(info, inspect.NamedTupleType) or getattr(info, "array_like", False)
    for position, field in enumerate(getattr(info, "fields", ())):
        name = f"{info.cls.__name__}.{field.encode_name}"
        found[name] = _default(field) + (f" at {position}" if is_positional else "")
        _collect(field.type, name, found)
    inner = [getattr(info, part, None) for part in ("item_type", "key_type", "value_type")]
    for each in (*filter(None, inner), *getattr(info, "types", ())):
        _collect(each, owner, found)


def _default(field):
    if field.required:
        return "required"
    value = field.default_factory() if field.default is msgspec.NODEFAULT else field.default
    return f"default {msgspec.json.encode(value).decode()}"


def listed():
    return json.loads(LIST.read_text())


if __name__ == "__main__":
    LIST.write_text(json.dumps(current() | listed(), indent=0, sort_keys=True) + "\n")
