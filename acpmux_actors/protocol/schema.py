"""The JSON Schema of the wire, generated from the types that the daemon itself uses."""

import json
from typing import Any

import msgspec

from acpmux_actors.protocol import events, tools, wire


def render() -> str:
    tables: dict[str, dict[str, Any]] = {
        "params": {method: params for method, (params, _) in wire.METHODS.items()},
        "results": {method: result for method, (_, result) in wire.METHODS.items()},
        "notifications": wire.NOTIFICATIONS,
        "events": events.KINDS,
        "tools": tools.TOOLS,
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
        "methods": {method: {"params": params[method], "result": results[method]} for method in wire.METHODS},
        **named,
        "$defs": definitions,
    }
    return json.dumps(document, indent=2) + "\n"
