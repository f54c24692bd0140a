"""Waiting for what nothing announces."""

import os
import time

FULL = os.environ.get("ACPMUX_FULL") == "1"  # the system tests run at full size
PATIENCE_SECONDS = 300 if FULL else 90


def until(condition):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
    return value
