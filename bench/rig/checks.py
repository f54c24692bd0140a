"""A number counts only if the work behind it was done."""

import subprocess


class Failed(AssertionError):
    pass


# The last is text that does not parse.
FAILURES = (AssertionError, OSError, subprocess.SubprocessError, ValueError)


def check(holds: object, problem: str) -> None:
    if not holds:
        raise Failed(problem)
