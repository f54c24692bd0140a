"""Which of some files a check's output names."""

import os
import re
from collections import defaultdict

from acpmux_actors.system.git import Git
from acpmux_actors.system.projects import is_inside

_COLOUR = re.compile(r"\x1b\[[0-9;]{0,30}m")
_PATH_CHARACTERS = r"\w./@+~-"
_WORD = re.compile(f"[{_PATH_CHARACTERS}]+")
_OTHER = re.compile(f"[^{_PATH_CHARACTERS}]")
_PATH_CHARS = 4096
_MOST_MENTIONS = 100_000


class NamedFiles:
    """It reads the output in parts, and keeps only the words that end in the name of one of the files."""

    def __init__(self, files: list[str]) -> None:
        self._files = files
        # A path with a space or a bracket is no word. Its last word tells when to look for all of it.
        self._by_name: defaultdict[str, list[str]] = defaultdict(list)
        for file in files:
            odd = self._by_name[_OTHER.split(os.path.basename(file))[-1]]
            odd += [file] if _OTHER.search(file) else []
        self._mentions: set[str] = set()
        self._unfinished = ""

    def read(self, text: str) -> None:
        if not self._files:
            return
        text = self._unfinished + text
        cut = text.rfind("\n", -_PATH_CHARS) + 1 or text.rfind(" ", -_PATH_CHARS) + 1 or len(text)
        text, self._unfinished = _COLOUR.sub("", text[:cut]), text[cut:]
        names = set()
        for word in set(_WORD.findall(text)):
            if (name := (word := word.rstrip(".")).rpartition("/")[2]) in self._by_name:
                names.add(name)
                if len(word) <= _PATH_CHARS and len(self._mentions) < _MOST_MENTIONS:
                    self._mentions.add(word)
        self._mentions.update(file for name in names for file in self._by_name[name] if file in text)

    def found(self, git: Git, commit: str, top: str, cwd: str) -> list[str]:
        self.read("\n")
        if not self._mentions:
            return []
        tails: defaultdict[str, list[str]] = defaultdict(list)
        known = {*git.entries("ls-tree", "-r", "--name-only", commit), *self._files}
        for file in (file for file in known if os.path.basename(file) in self._by_name):
            parts = file.split("/")
            for start in range(len(parts)):
                tails["/".join(parts[start:])].append(file)
        named = {_meaning(word, known, tails, top, cwd) for word in self._mentions}
        return [file for file in self._files if file in named]


def _meaning(word: str, known: set[str], tails: dict[str, list[str]], top: str, cwd: str) -> str | None:
    word = os.path.normpath(re.sub("^/+", "/", word))  # as after `file:`
    for path in (os.path.normpath(os.path.join(folder, word)) for folder in (cwd, top)):
        if is_inside(path, top) and (file := os.path.relpath(path, top)) in known:
            return file
    if len(files := tails.get(word, [])) == 1:
        return files[0]
    # As in a container, below another top. A bare name there is more likely a library's file.
    parts = word.split("/")
    return next(
        (tail for start in range(1, len(parts) - 1) if (tail := "/".join(parts[start:])) in known), None
    )
