"""Adds what is allowed, and the names of keys, to msgspec's account of what is wrong."""

import re
from typing import Any

import msgspec


def explain(error: Exception, shape: Any, document: Any = None) -> str:
    from msgspec import inspect

    problem, _, path = str(error).partition(" - at `$")
    node, place = inspect.type_info(shape), ""
    for step in re.findall(r"\.\w+|\[[^\]]*\]", path):
        node = _child(node, step)
        if step == "[...]":
            step = _failing_key(document, node) or step
        place += step
        document = document.get(step[1:]) if isinstance(document, dict) else None
    text = problem[:500] + (f" at `{place.lstrip('.')}`" if place else "")
    if isinstance(node := _required(node), inspect.LiteralType):
        return f"{text}. Allowed: {', '.join(map(str, node.values))}."
    if isinstance(node, inspect.StructType) and "field" in problem:
        return f"{text}. Allowed: {', '.join(field.encode_name for field in node.fields)}."
    return f"{text}."


def _required(node: Any) -> Any:
    return node.types[0] if hasattr(node, "types") else node


def _child(node: Any, step: str) -> Any:
    node = _required(node)
    fields = {"." + field.encode_name: field.type for field in getattr(node, "fields", ())}
    return fields.get(step) or getattr(node, "value_type", None) or getattr(node, "item_type", None)


def _failing_key(mapping: Any, node: Any) -> str | None:
    """msgspec does not say which value of a mapping it refused."""
    for key, value in mapping.items() if isinstance(mapping, dict) else ():
        try:
            msgspec.convert(value, getattr(node, "cls", str))
        except msgspec.ValidationError:
            return f".{key}"
    return None
