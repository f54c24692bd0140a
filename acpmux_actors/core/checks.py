"""What a run of the person's check showed, and whether that is worse than another run."""

import re
from pathlib import PurePosixPath
from typing import Literal

from acpmux_actors.core.vocabulary import Stored

CANNOT_RUN = (126, 127)  # a shell's exit codes for a command that it cannot start

Judgement = Literal["passes", "no_worse", "unjudged", "worse"]


class Tests(Stored):
    """A JUnit report. A test is "CLASS::NAME", or "NAME" with no class. Skipped ones are in neither list."""

    passed: list[str] = []
    failed: list[str] = []

    @property
    def is_usable(self) -> bool:
        return bool(self.passed and self.failed)


def judge(
    tip_passes: bool, tip: Tests | None, passes: bool, run: Tests | None, flaky: list[str]
) -> Judgement:
    """Of a run on the tip plus some changes."""
    if passes:
        return "passes"
    if tip_passes:
        return "worse"
    if not tip or not tip.is_usable:
        return "unjudged"
    return "worse" if not run or set(tip.passed) - set(run.passed) - set(flaky) else "no_worse"


def broken(tip: Tests | None, run: Tests | None) -> list[str]:
    """The tests that fail and did not on the tip, then those that passed there and are gone."""
    before, after = tip or Tests(), run or Tests()
    failed_before = set(before.failed)
    newly_failed = [test for test in after.failed if test not in failed_before]
    return newly_failed + (lost(before.passed, after) if run else [])


def lost(earlier: list[str], now: Tests | None) -> list[str]:
    """Those that have vanished or become skipped.

    A file that cannot be imported is reported as one failing test, named after it. Its tests replace that.
    """
    present = {*now.passed, *now.failed} if now else set()
    classes = {test.partition("::")[0] for test in present if "::" in test}
    modules = {
        name[:end] for name in classes for end in range(len(name) + 1) if name[end : end + 1] in ("", ".")
    }
    return [test for test in earlier if test not in present and test not in modules]


def named_in(command: str, files: list[str]) -> list[str]:
    words = {word.removeprefix("./") for word in re.split(r"""[\s;&|()<>='"]+""", command)}
    return [file for file in files if file in words]


def share_out(tests: list[str], changes: list[list[str]]) -> list[list[str]]:
    """Each test goes to the changes that touch a file which its name has, or else to all of them."""
    stems = [{PurePosixPath(file).stem for file in files} for files in changes]
    shares: list[list[str]] = [[] for _ in changes]
    for test in tests:
        words = set(re.split(r"[.:/]+", test))
        for share in [share for share, own in zip(shares, stems, strict=True) if own & words] or shares:
            share.append(test)
    return shares
