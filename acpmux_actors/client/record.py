"""Wire objects, with Python's spelling of their keys."""

from contextlib import suppress
from functools import cache
from typing import Any, cast

from acpmux_actors.core.errors import MissingField


@cache
def camel(name: str) -> str:
    first, *rest = name.split("_")
    return first + "".join(word.title() for word in rest)


def fields(**values: Any) -> dict[str, Any]:
    """A wire object of the values that are not None."""
    return {camel(name): value for name, value in values.items() if value is not None}


def as_dict(result: object) -> dict[str, Any]:
    """Tells a type checker that a result is also the wire's JSON object."""
    return cast("Record", result)


class Record(dict[str, Any]):
    """A JSON object whose keys are also attributes: `summary.session_id` is `summary["sessionId"]`."""

    __slots__ = ()

    def __getattr__(self, name: str) -> Any:
        key = camel(name)

        def read(record: Record) -> Any:
            try:
                return record[key]
            except KeyError:
                return record[name] if name in record else _default(record, name)

        value = read(self)
        setattr(Record, name, property(read))  # many times quicker than coming here again
        return value


def _default(record: Record, name: str) -> Any:
    """The wire leaves some defaults out, and an older daemon lacks the newer fields."""
    if record and not name.startswith("_"):
        import msgspec

        from acpmux_actors.protocol import wire

        for kind in vars(wire).values():
            if name in getattr(kind, "__struct_fields__", ()) and record.keys() <= {
                *kind.__struct_encode_fields__
            }:
                with suppress(msgspec.ValidationError):
                    return getattr(msgspec.convert(record, kind), name)
    raise MissingField(f"no {name!r} among {', '.join(record)}")
