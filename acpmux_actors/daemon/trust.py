"""The projects that the person has trusted. They have a file of their own, which a scratch home can copy."""

import os
from pathlib import Path

import msgspec

from acpmux_actors.core.errors import Refusal
from acpmux_actors.core.settings import Trusted


class TrustFile:
    def __init__(self, path: str) -> None:
        self._path = Path(path)

    def read(self) -> Trusted:
        """A file that cannot be read trusts nothing."""
        try:
            return msgspec.json.decode(self._path.read_bytes(), type=Trusted)
        except (OSError, ValueError):
            return {}

    def write(self, trusted: Trusted) -> None:
        draft = self._path.with_suffix(".new")
        try:
            with draft.open("wb") as file:
                file.write(msgspec.json.format(msgspec.json.encode(trusted)))
                file.flush()
                os.fsync(file)
            draft.replace(self._path)
        except OSError as error:
            raise Refusal("store.full", f"Cannot write {self._path}: {error.strerror}. Make room.") from None
