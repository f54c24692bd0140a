"""The JSON Schema of the wire, generated from the types that the daemon itself uses."""

import json
from typing import Any

import msgspec

from acpmux_actors.actors.operations import METHODS, TOOLS
from acpmux_actors.daemon import methods
from acpmux_actors.protocol import events, wire

__all__ = ["METHODS", "TOOLS", "methods", "render"]  # importing `methods` has filled the two tables


def render() -> str:
    tables: dict[str, dict[str, Any]] = {
        "params": {name: method.params for name, method in METHODS.items()},
        "results": {name: method.result for name, method in METHODS.items()},
        "notifications": wire.NOTIFICATIONS,
        "events": events.KINDS,
        "tools": {name: tool.params for name, tool in TOOLS.items()},
    }
    schemas, definitions = msgspec.json.schema_components(
        [each for table in tables.values() for each in table.values()]
    )
    remaining = iter(schemas)
    named = {title: {name: next(remaining) for name in table} for title, table in tables.items()}
    for definition in definitions.values():  # Python versions indent docstrings differently
        if "description" in definition:
            definition["description"] = " ".join(definition["description"].split())
    params, results = named.pop("params"), named.pop("results")
    document = {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "acpmux wire",
        "methods": {
            method: {"params": params[method], "result": results[method]} for method in sorted(METHODS)
        },
        **named,
        "$defs": definitions,
    }
    return json.dumps(document, indent=2) + "\n"
