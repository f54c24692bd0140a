from typing import Literal

from msgspec import Struct

from acpmux_actors.protocol.tools import describe


class Step(Struct):
    after: list[str] | None = None


class Plan(Struct):
    """Makes a plan."""

    action: Literal["cancel", "retry"]
    steps: list[Step]


def test_a_tools_schema_keeps_enums_and_the_items_of_lists_with_no_reference_or_union():
    step = {
        "type": "object",
        "properties": {"after": {"type": "array", "items": {"type": "string"}}},
    }
    assert describe("Plan", Plan, reads_only=False)["inputSchema"]["properties"] == {
        "action": {"type": "string", "enum": ["cancel", "retry"]},
        "steps": {"type": "array", "items": step},
    }
