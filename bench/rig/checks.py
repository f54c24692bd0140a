"""A number counts only if the work behind it was done."""

import subprocess


class Failed(Exception):
    pass


FAILURES = (Failed, OSError, subprocess.SubprocessError, ValueError)  # the last is text that does not parse


def check(holds: object, problem: str) -> None:
    if not holds:
        raise Failed(problem)
