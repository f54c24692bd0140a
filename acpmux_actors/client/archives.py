"""The file of an exported tree: gzipped lines of JSON. After its first come the tree, and pages of logs."""

import gzip
import json
import os
import tempfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from acpmux_actors.core.errors import Refusal
from acpmux_actors.core.limits import ARCHIVE_BYTES, LINE_BYTES, MIB

FIRST_LINE = b'{"format":"acpmux-tree","version":1}\n'
LONGEST_LINE = LINE_BYTES - MIB  # each goes to the daemon in one request
_LIMITS = f"{ARCHIVE_BYTES // MIB:,} MiB unpacked, or {LONGEST_LINE // MIB} MiB for one message"


@contextmanager
def writing(path: str) -> Iterator[Callable[[object], None]]:
    """The file appears only once it is whole, and only its owner can read it."""

    def write(value: object) -> None:
        line = json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode() + b"\n"
        if len(line) > LONGEST_LINE or file.tell() + len(line) > ARCHIVE_BYTES:
            raise Refusal(
                "export.too_large", f"The tree is over the limit of {_LIMITS}. Nothing was written."
            )
        file.write(line)

    if os.path.exists(path) and not os.path.isfile(path):
        raise Refusal("export.failed", f"{path} is not a regular file. Name one.")
    try:
        with tempfile.TemporaryDirectory(dir=os.path.dirname(path), prefix=".acpmux-") as folder:
            with gzip.open(whole := f"{folder}/tree", "wb", compresslevel=3) as file:
                file.write(FIRST_LINE)
                yield write
            os.chmod(whole, 0o600)
            os.replace(whole, path)
    except OSError as error:
        raise Refusal("export.failed", f"{path} could not be written: {error.strerror}.") from None


def reading(path: str) -> Iterator[dict[str, Any]]:
    """It goes through the file once beforehand, so that one too large or cut short is refused at once."""
    try:
        with gzip.open(path, "rb") as file:
            if file.read(len(FIRST_LINE)) != FIRST_LINE:
                raise ValueError("it has another format")
            if file.seek(ARCHIVE_BYTES + 1) > ARCHIVE_BYTES:
                raise _too_large(path)
            file.seek(len(FIRST_LINE))
            while line := file.readline(LONGEST_LINE + 1):
                if len(line) > LONGEST_LINE:
                    raise _too_large(path)
                if not isinstance(value := json.loads(line), dict):
                    raise ValueError("a line is no object")
                yield value
    except (gzip.BadGzipFile, EOFError, zlib.error, ValueError, RecursionError) as error:
        raise damaged(path, str(error)) from None
    except OSError as error:
        raise Refusal("import.failed", f"{path} could not be read: {error.strerror}.") from None


def damaged(path: str, why: str) -> Refusal:
    advice = f"{path} is damaged, or is not from `acpmux export`: {why.rstrip('.')}. Nothing was imported."
    return Refusal("import.damaged", advice)


def _too_large(path: str) -> Refusal:
    return Refusal("import.too_large", f"{path} is over the limit of {_LIMITS}. Nothing was imported.")
