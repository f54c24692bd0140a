"""Wire objects, with Python's spelling of their keys."""

from functools import cache
from typing import Any


@cache
def camel(name: str) -> str:
    first, *rest = name.split("_")
    return first + "".join(word.title() for word in rest)


def fields(**values: Any) -> dict[str, Any]:
    """A wire object of the values that are not None."""
    return {camel(name): value for name, value in values.items() if value is not None}


class Record(dict[str, Any]):
    """A JSON object whose keys are also attributes: `summary.session_id` is `summary["sessionId"]`."""

    __slots__ = ()

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name if name in self else camel(name)]
        except KeyError:
            raise AttributeError(f"no {name!r} among {', '.join(self)}") from None
