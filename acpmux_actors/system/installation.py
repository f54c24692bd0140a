"""Which copy of acpmux a process runs."""

import os
import sys
from typing import NamedTuple

import acpmux_actors


class Installation(NamedTuple):
    python: str
    environment: str  # unlike `python`, it has one name
    package: str
    written_at: int  # which changes when another version is installed in the same place

    def is_same(self, other: "Installation") -> bool:
        return self[1:] == other[1:]


def this_installation() -> Installation:
    package = os.path.dirname(file := os.path.realpath(acpmux_actors.__file__))
    return Installation(sys.executable, os.path.realpath(sys.prefix), package, os.stat(file).st_mtime_ns)
