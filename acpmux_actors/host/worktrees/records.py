"""Small files in a git directory: git's own, and acpmux's, which are written whole or not at all."""

import json
import os
from contextlib import suppress
from typing import TypeVar

import msgspec

T = TypeVar("T")


def text(path: str) -> str:
    """Empty if there is no such file."""
    try:
        with open(path, errors="surrogateescape") as file:
            return file.read().strip()
    except (FileNotFoundError, NotADirectoryError):
        return ""


def write(path: str, content: str) -> None:
    with open(f"{path}.new", "w", errors="surrogateescape") as file:
        file.write(content)
    os.replace(f"{path}.new", path)


def load(path: str, kind: type[T]) -> T | None:
    try:
        return msgspec.convert(json.loads(text(path)), kind)
    except ValueError:
        return None


def save(path: str, record: object) -> None:
    write(path, json.dumps(msgspec.to_builtins(record)))  # which, unlike msgspec, takes any file's name


def delete(*paths: str) -> None:
    for path in paths:
        with suppress(FileNotFoundError):
            os.unlink(path)
