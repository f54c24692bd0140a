"""What is suggested for a name that no session has."""

import pytest

from acpmux_actors.core import names

MANY = [f"lead/lane-{number:05}" for number in range(3000)] + ["lead", "fix/Parser"]


@pytest.mark.parametrize(
    ("typed", "meant"), [("laed", "lead"), ("praser", "fix/Parser"), ("lead/lame-02718", "lead/lane-02718")]
)
def test_the_nearest_name_is_found_among_thousands(typed, meant):
    assert names.not_found(typed, MANY).data["suggestions"][0] == meant
