"""Reading JUnit XML, in bounded time and memory."""

import os
from collections.abc import Callable
from itertools import islice
from xml.parsers import expat

from acpmux_actors.core.checks import Tests
from acpmux_actors.core.limits import MIB

MOST_BYTES = 128 * MIB
MOST_NAME_CHARS = 16 * MIB  # of all tests together
_MOST_TAG_BYTES = 8 * MIB  # expat holds a whole tag or comment, and scans it again with each read
_MOST_FILES = 20_000
_MOST_DEPTH = 100
_SKIPPED, _PASSED, _FAILED = range(3)  # of one test's outcomes, the last of these counts
_OUTCOME_OF = {"failure": _FAILED, "error": _FAILED, "skipped": _SKIPPED}
_STATUS_OF = {
    "notrun": _SKIPPED,
    "disabled": _SKIPPED,
    "skipped": _SKIPPED,
    "fail": _FAILED,
    "failed": _FAILED,
}


class UnusableReport(Exception):
    """Why, for people."""


def read(path: str, mask: Callable[[str], str]) -> Tests:
    """A report, or a folder of them."""
    files = [path]
    if os.path.isdir(path):
        found = (
            f"{folder}/{name}"
            for folder, _, names in os.walk(path)
            for name in names
            if name.endswith(".xml")
        )
        if len(files := sorted(islice(found, _MOST_FILES + 1))) > _MOST_FILES:
            raise UnusableReport(f"it is a folder of more than {_MOST_FILES:,} files")
    if not all(map(os.path.isfile, files)):
        raise UnusableReport("it is neither a file nor a folder of files")
    if sum(map(os.path.getsize, files)) > MOST_BYTES:
        raise UnusableReport(f"it is larger than {MOST_BYTES // MIB} MiB; leave the tests' output out of it")
    reader = _ReportReader()
    for file in files:
        reader.read(file)
    if not reader.outcomes:
        raise UnusableReport("it has no <testcase>")
    passed, failed = (
        [mask(test) for test, each in reader.outcomes.items() if each == wanted]
        for wanted in (_PASSED, _FAILED)
    )
    return Tests(passed=passed, failed=failed)


class _ReportReader:
    def __init__(self) -> None:
        self.outcomes: dict[str, int] = {}
        self._chars = 0
        self._depth = 0
        self._test: tuple[str, int] | None = None  # the one that is open, and its depth
        self._outcome = _PASSED

    def read(self, path: str) -> None:
        parser = expat.ParserCreate()
        parser.StartElementHandler, parser.EndElementHandler = self._start, self._end
        parser.EntityDeclHandler = parser.AttlistDeclHandler = self._refuse_declaration
        try:
            with open(path, "rb") as file:
                while data := file.read(MIB):
                    parser.Parse(data)
                    if file.tell() - parser.CurrentByteIndex > _MOST_TAG_BYTES:
                        raise UnusableReport(f"one tag of it is larger than {_MOST_TAG_BYTES // MIB} MiB")
            parser.Parse(b"", True)
        except (expat.ExpatError, OSError, ValueError, LookupError) as error:
            raise UnusableReport(f"it cannot be read as XML ({error})") from None

    def _refuse_declaration(self, *_: object) -> None:
        raise UnusableReport("it declares XML entities or attributes, which can expand without bound")

    def _start(self, element: str, attributes: dict[str, str]) -> None:
        self._depth += 1
        if self._depth > _MOST_DEPTH:
            raise UnusableReport(f"its elements are more than {_MOST_DEPTH} deep")
        if element == "testcase" and not self._test:
            group, name = attributes.get("classname"), attributes.get("name", "")
            self._test = f"{group}::{name}" if group else name, self._depth
            self._outcome = _STATUS_OF.get(attributes.get("status", ""), _PASSED)
        elif self._test and element in _OUTCOME_OF and self._outcome != _FAILED:
            self._outcome = _OUTCOME_OF[element]

    def _end(self, _: str) -> None:
        if self._test and self._test[1] == self._depth:
            name, self._test = self._test[0], None
            self._chars += 0 if name in self.outcomes else len(name) + 16
            if self._chars > MOST_NAME_CHARS:
                raise UnusableReport(f"its tests' names take more than {MOST_NAME_CHARS // MIB} MiB")
            self.outcomes[name] = max(self._outcome, self.outcomes.get(name, _SKIPPED))
        self._depth -= 1
