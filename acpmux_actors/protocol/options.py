"""An agent's modes, models and config options: three ACP forms of one thing, a named choice."""

from typing import Any

from acpmux_actors.core.vocabulary import Json
from acpmux_actors.protocol.acp import dig

MODE = "mode"
MODEL = "model"
EFFORT = "thought_level"  # ACP's category for it
NAME_CHARS = 200
FIELDS = ("modes", "models", "configOptions")

# For the two forms that are older than config options: field, list, id in the list, current value.
_OLDER = {
    MODE: ("modes", "availableModes", "id", "currentModeId"),
    MODEL: ("models", "availableModels", "modelId", "currentModelId"),
}


def _objects(value: Any) -> list[Json]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []


def _option(options: Json, key: str) -> Json | None:
    offered = _objects(options.get("configOptions"))
    by_category = (each for each in offered if key in (*_OLDER, EFFORT) and each.get("category") == key)
    return next((each for each in offered if each.get("id") == key), None) or next(by_category, None)


def key_for(options: Json, config_id: str) -> str:
    option = _option(options, config_id)
    return next((key for key in (*_OLDER, EFFORT) if option and _option(options, key) is option), config_id)


def values(options: Json, key: str) -> list[str | bool]:
    if option := _option(options, key):
        if option.get("type") == "boolean":
            return [True, False]
        groups = (_objects(each.get("options")) or [each] for each in _objects(option.get("options")))
        return [str(each.get("value")) for group in groups for each in group]
    if key not in _OLDER:
        return []
    field, listed, id_name, _ = _OLDER[key]
    return [str(each.get(id_name)) for each in _objects(dig(options, field, listed))]


def current(options: Json, key: str) -> object:
    if option := _option(options, key):
        return option.get("currentValue")
    if key not in _OLDER:
        return None
    field, _, _, current_name = _OLDER[key]
    return dig(options, field, current_name)


def in_use(options: Json) -> dict[str, str]:
    given = {key: current(options, key) for key in (MODEL, MODE, EFFORT)}
    return {key: value[:NAME_CHARS] for key, value in given.items() if isinstance(value, str)}


def description(options: Json, key: str) -> str:
    """Of the current value, in one of the older forms."""
    field, listed, id_name, _ = _OLDER[key]
    chosen = (
        each for each in _objects(dig(options, field, listed)) if each.get(id_name) == current(options, key)
    )
    return str(next(chosen, {}).get("description", ""))


def request(options: Json, key: str, value: str | bool) -> tuple[str, Json]:
    option = _option(options, key)
    if key in _OLDER and (not option or (key == MODE and "modes" in options)):
        return f"session/set_{key}", {f"{key}Id": value}
    kind = {"type": "boolean"} if isinstance(value, bool) else {}
    return "session/set_config_option", {
        "configId": option.get("id") if option else key,
        "value": value,
        **kind,
    }


def with_current(options: Json, key: str, value: str | bool) -> Json:
    changed: Json = {}
    if option := _option(options, key):
        offered = options["configOptions"]
        changed["configOptions"] = [
            each | {"currentValue": value} if each is option else each for each in offered
        ]
    if key in _OLDER and isinstance(older := options.get(_OLDER[key][0]), dict):
        changed[_OLDER[key][0]] = older | {_OLDER[key][3]: value}
    return changed
