"""Adds acpmux's settings to the JSON that the user may already have in an environment variable."""

import json
from collections.abc import Mapping

from acpmux_actors.core.errors import Refusal
from acpmux_actors.core.vocabulary import Json


def overlay(env: Mapping[str, str], name: str, ours: Json) -> dict[str, str]:
    try:
        theirs = json.loads(env.get(name) or "{}")
    except (ValueError, RecursionError):
        theirs = None
    if not isinstance(theirs, dict):
        raise Refusal(
            "start.failed",
            f"{name} must be a JSON object without comments, so that acpmux can add its settings to it. "
            "Correct it, or unset it.",
        )
    return {name: json.dumps(_merged(theirs, ours))}


def _merged(theirs: object, ours: object) -> object:
    if not (isinstance(theirs, dict) and isinstance(ours, dict)):
        return ours
    return theirs | {key: _merged(theirs.get(key), value) for key, value in ours.items()}
