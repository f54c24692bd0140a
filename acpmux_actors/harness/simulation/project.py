"""The project that the agents edit, and its check.

Each edit adds a line with a mark of its own, and nobody ever takes a mark out. So wherever the marks are, the
work is. A line may also have a flaw, which anybody may mend.
"""

import re
from collections import Counter
from collections.abc import MutableMapping

from acpmux_actors.harness.virtual.repository import MARKER, CheckRun, Files
from acpmux_actors.harness.virtual.surroundings import Surroundings

CHECKS = ("test", "test-again")  # two names for the one check
SHARED = ("shared1", "shared2")
NOTES = "notes"  # it has no marks and no test, so it may be deleted
UNRELIABLE = ("suite::flaky", "suite::database")  # the tests that may fail whatever the content
# A file's test fails if it is "bad". One "greedy" line does no harm, and two fail together.
FLAWS = (*["bad"] * 4, *["greedy"] * 6, "hangs", "skipped")
TIMEOUT_MS = 60_000

_MARK = re.compile(r"@\d+")


def marks_in(files: Files) -> set[str]:
    return set(_MARK.findall("".join(files.values())))


def mend(files: MutableMapping[str, str], only_conflicts: bool = False) -> None:
    """A conflict keeps the lines of both sides."""
    for path, text in list(files.items()):
        if path == NOTES:
            files[path] = "resolved\n" if MARKER in text else text
        elif not only_conflicts:
            files[path] = "".join(f"{mark}\n" for mark in dict.fromkeys(_MARK.findall(text)))
        elif MARKER in text:
            files[path] = "".join(dict.fromkeys(re.findall(r"@.*\n", text)))


def tests_of(files: Files) -> dict[str, bool]:
    """Whether each test should pass."""
    tests = {
        f"suite::{path}": "bad" not in text and "hangs" not in text
        for path, text in files.items()
        if path != NOTES and "skipped" not in text
    }
    return tests | {"suite::together": sum(text.count("greedy") for text in files.values()) < 2}


class SimulatedProject:
    """Its check never passes wrongly. It fails wrongly when it is flaky, and in an outage."""

    def __init__(self, world: Surroundings, happened: Counter[str]) -> None:
        self._random, self._happened = world.random, happened
        choose = world.random.choice
        self.outage = choose((None,) * 9 + ("cannot start",))
        world.clock.after(20_000, lambda: setattr(self, "outage", None))
        self.flakiness = choose((0, 0, 0.2, 0.4))
        self.can_hang = True
        self._has_report, self._names_files = choose((True, True, False)), choose((True, False))
        self._seconds = choose(((0, 1), (1, 5), (5, 20)))
        start = dict.fromkeys(SHARED, "@0\n") | {NOTES: "notes\n", "old": choose(("@0\n", "@0 bad\n"))}
        world.repository.commit(start)
        world.repository.checks = dict.fromkeys(CHECKS, self._check)

    def calm(self) -> None:
        self.outage, self.flakiness, self.can_hang = None, 0, False

    def _check(self, files: Files) -> CheckRun:
        seconds, is_flaky = self._random.choice(self._seconds), self._random.random() < self.flakiness
        self._happened["check in an outage"] += bool(self.outage)
        if self.outage == "hangs" or (self.can_hang and any("hangs" in text for text in files.values())):
            self._happened["check hangs"] += 1
            return CheckRun(1, seconds=TIMEOUT_MS)
        if self.outage == "cannot start":
            return CheckRun(127, "not found", seconds=0)
        tests = tests_of(files) | dict(zip(UNRELIABLE, (not is_flaky, not self.outage), strict=True))
        failed = [test.removeprefix("suite::") for test, passes in tests.items() if not passes]
        self._happened["flaky failure"] += is_flaky
        self._happened["changes fail only together"] += failed == ["together"]
        output = f"FAILED {' '.join(failed)}" if self._names_files else f"{len(failed)} failed"
        return CheckRun(int(bool(failed)), output, tests if self._has_report else None, seconds)
