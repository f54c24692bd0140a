"""A real directory, as a script sees it."""

from collections.abc import Iterator, MutableMapping
from pathlib import Path


class Directory(MutableMapping[str, str]):
    def __init__(self, path: str) -> None:
        self._top = Path(path)

    def __getitem__(self, path: str) -> str:
        return self._existing(path).read_text()

    def __setitem__(self, path: str, text: str) -> None:
        (self._top / path).parent.mkdir(parents=True, exist_ok=True)
        (self._top / path).write_text(text)

    def __delitem__(self, path: str) -> None:
        self._existing(path).unlink()

    def __iter__(self) -> Iterator[str]:
        paths = (path.relative_to(self._top) for path in sorted(self._top.rglob("*")) if path.is_file())
        return (str(path) for path in paths if ".git" not in path.parts)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def _existing(self, path: str) -> Path:
        if not (self._top / path).is_file():
            raise KeyError(path)
        return self._top / path
