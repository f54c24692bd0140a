"""git's patches, as numbered lines with their syntax marked."""

import codecs
import re
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import groupby
from typing import NamedTuple

from markupsafe import Markup, escape
from pygments import token
from pygments.lexer import Lexer
from pygments.lexers import get_all_lexers, get_lexer_by_name

from acpmux_actors.view.text import harmless

LONGEST_MARKED = 500  # characters in a line. Some lexers take very long over more.
_CUT = "\n"  # ends a row that is the last of a file which has no final newline
_HUNK = re.compile(r"@@ -(\d+)\S* \+(\d+)")
_KINDS = {"100755": "executable", "120000": "symbolic link", "160000": "submodule"}  # by mode
_CLASSES = {
    token.Comment: "t-comment",
    token.Keyword: "t-keyword",
    token.Operator.Word: "t-keyword",
    token.String: "t-string",
    token.Number: "t-number",
    token.Name.Function: "t-name",
    token.Name.Class: "t-name",
    token.Name.Tag: "t-name",
    token.Generic.Heading: "t-name",
}


class PatchLine(NamedTuple):
    sign: str  # +, -, = for an unchanged line, or @ for a hunk's heading
    number: int  # in the new version, or for a removed line in the old
    text: str  # harmless
    ending: str = ""  # in words, where a change may lie in nothing else


class FilePatch(NamedTuple):
    path: str
    notes: list[str]  # what git says of it, as that it is new or binary
    rows: list[str]  # of its hunks, as git gave them

    def lines(self) -> Iterator[PatchLine]:
        old = new = 0
        has_mixed_endings = (
            len({row.endswith("\r") for row in self.rows if row[0] in "+-" and row[-1] != _CUT}) > 1
        )
        for row in self.rows:
            ending = "CRLF" if has_mixed_endings and row.endswith("\r") else ""
            if row[-1] == _CUT:
                row, ending = row[:-1], "no newline at the end"
            sign, text = row[:1], harmless(row[1:].removesuffix("\r"))
            if hunk := sign == "@" and _HUNK.match(row):
                old, new = int(hunk[1]), int(hunk[2])
                yield PatchLine("@", 0, f"@{text}")
            else:
                yield PatchLine(sign.strip() or "=", old if sign == "-" else new, text, ending)
                old, new = old + (sign != "+"), new + (sign != "-")


def parse(patch: str) -> list[FilePatch]:
    return [_file(section) for section in f"\n{patch}".split("\ndiff --git ")[1:]]


def _file(section: str) -> FilePatch:
    header, mark, body = section.partition("\n@@")
    first, *others = header.split("\n")
    path, notes = _unquoted(first[len(first) // 2 + 1 :])[2:], []  # both names are the same, but for a rename
    for row in others:
        if row.startswith("rename to "):
            path = _unquoted(row.removeprefix("rename to "))
        elif row.startswith("rename from "):
            notes.append(f"was {_unquoted(row.removeprefix('rename from '))}")
        elif note := re.match(r"new file|deleted|new mode \d+|Binary", row):
            notes.append(note[0].lower())
        if row.startswith(("new ", "deleted ", "index ")) and (kind := _KINDS.get(row.rpartition(" ")[2])):
            notes.append(kind)
    rows: list[str] = []
    for row in filter(None, (mark + body).split("\n")):
        if row[0] == "\\":
            rows[-1] += _CUT
        else:
            rows.append(row)
    return FilePatch(path, notes, rows)


def _unquoted(name: str) -> str:
    """git quotes an unusual name as C would."""
    if not (name.startswith('"') and name.endswith('"')):
        return name
    return codecs.escape_decode(name[1:-1].encode())[0].decode(errors="replace")


def marked(path: str, lines: Sequence[PatchLine]) -> list[Markup]:
    """The HTML of each line. The old and the new version of each hunk are read apart."""
    html, lexer = [escape(line.text) for line in lines], _lexer(path.rpartition("/")[2])
    for is_heading, run in groupby(range(len(lines)), lambda at: lines[at].sign == "@"):
        hunk = [at for at in run if lexer and not is_heading and len(lines[at].text) <= LONGEST_MARKED]
        for other in ("+", "-") if any(lines[at].sign == "-" for at in hunk) else ("-",):
            if lexer and (version := [at for at in hunk if lines[at].sign != other]):
                for at, line in zip(version, _lex(lexer, [lines[at].text for at in version]), strict=False):
                    html[at] = line
    return html


def _lex(lexer: Lexer, lines: list[str]) -> Iterator[Markup]:
    line: list[str] = []
    for _, kind, text in lexer.get_tokens_unprocessed("\n".join(lines) + "\n"):
        name = _class_of(kind)
        for at, piece in enumerate(text.split("\n")):
            if at:
                yield Markup("".join(line))
                line = []
            line.append(f'<span class="{name}">{escape(piece)}</span>' if name and piece else escape(piece))


@cache
def _class_of(kind: "token._TokenType") -> str:
    return next((name for general, name in _CLASSES.items() if kind[: len(general)] == general), "")


def _lexer(filename: str) -> Lexer | None:
    name = _languages().get(filename) or _languages().get(f"*.{filename.rpartition('.')[2]}")
    return get_lexer_by_name(name) if name else None


@cache
def _languages() -> dict[str, str]:
    """By pattern. Pygments' own look-up compiles every pattern, and reads all installed packages."""
    lexers = reversed([*get_all_lexers(plugins=False)])
    return {pattern: names[0] for _, names, patterns, _ in lexers for pattern in patterns if names}
