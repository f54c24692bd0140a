"""What a shell command line would run. Where the parser and a real shell might differ, it is not certain."""

import posixpath
import re
import shlex
from dataclasses import dataclass, field
from functools import cache, lru_cache
from itertools import pairwise
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Node, Parser

Words = list[str | None]  # None for a word that the shell computes

LONGEST_LINE = 100_000
MOST_DEPTH = 200
MOST_DIRECTORIES = 32

KEYWORDS = ("!", "if", "then", "elif", "else", "while", "until", "do", "time", "coproc")  # before a command

_SHELL = re.compile(r"(/usr)?(/bin/)?(ba|z|da)?sh")
_STATEMENTS = {"program", "list", "pipeline", "subshell", "negated_command", "command_substitution"}
_SPACED = {"command", "redirected_statement", "file_redirect"}
_JOINED = {"command_name", "concatenation", "variable_assignment", "simple_expansion", "expansion"}
_WORD = r"""(?:[^\s;&|<>()`'"\\$]|\\[^\n])+"""
_OPERATORS = '; & && || | |& ! ( ) $( ` " $ ${ } = > >> >| &> &>> >& < <&'
# Each token that is known, and all that it may hold.
_TOKENS = {
    "word": _WORD,
    "number": r"-?\d+",
    "file_descriptor": r"\d+",
    "raw_string": r"'[^']*'",
    "string_content": r"""(?:[^`$"\\]|\\.)+""",
    "variable_name": r"\w+",
    "special_variable_name": r"[?@*#]",
    "comment": r"#[^\n]*",
    **{each: re.escape(each) for each in _OPERATORS.split()},
}
_HEREDOC = re.compile(r"<<'(\w+)'\n(?:(?!\1).*\n)*\1")
_COMPUTED = re.compile(r"[*?[\]{}~\\$`]|^=")


@dataclass
class Script:
    commands: list[Words] = field(default_factory=list)  # each simple command, with its assignments
    directories: list[str] = field(default_factory=lambda: ["."])  # those that it may be in
    files: list[str] = field(default_factory=list)  # that it redirects to or from
    is_certain: bool = True
    is_whole: bool = True  # or else it is too long or too deep to read

    @property
    def paths(self) -> list[str]:
        """From where it starts."""
        files = (posixpath.join(each, file) for each in self.directories for file in self.files)
        return list(dict.fromkeys((*self.directories, *files)))


@lru_cache(8)  # one request is read for its paths, for the deny rules and for the allow rules
def read(line: str) -> Script:
    """The result is shared, and must not be changed."""
    script = Script()
    _read(line, script, 0)
    return script


@cache
def _parser() -> "Parser":
    import tree_sitter_bash
    from tree_sitter import Language, Parser

    return Parser(Language(tree_sitter_bash.language()))


def _read(line: str, script: Script, depth: int) -> None:
    if len(line) > LONGEST_LINE:
        script.is_certain = script.is_whole = False
        return
    if re.search(r"[^\S \t\n]|[\x00-\x08\x0e-\x1f\ud800-\udfff]", line):
        script.is_certain = False
    source = line.encode(errors="replace")
    top = _parser().parse(source).root_node
    around = source[: top.start_byte] + source[top.end_byte :]
    script.is_certain &= not top.has_error and not around.strip()
    _visit(top, source, script, depth)
    if top.has_error:  # a shell may run it all the same, so any stretch of it may be a command
        script.commands += [
            [*re.sub(r"""['"\\]""", "", each).split()] for each in re.split(r"[;&|()`\n]", line)
        ]


def _visit(node: "Node", source: bytes, script: Script, depth: int) -> None:
    if depth > MOST_DEPTH:
        script.is_certain = script.is_whole = False
    elif node.type == "heredoc_redirect" and _HEREDOC.fullmatch(_text(node)):
        script.is_certain &= source[node.end_byte : node.end_byte + 1] in (b"", b"\n")
    else:
        script.is_certain &= _is_plain(node, source)
        for child in node.children:
            _visit(child, source, script, depth + 1)
        if node.type == "command":
            _add_command(node, script, depth)
        elif node.type == "file_redirect":
            _add_redirect(node, script)
        elif node.type in ("word", "heredoc_body") and not _is_quoted_heredoc(node.parent):
            for inner in re.findall(r"(?<!\\)`([^`]*)`", _text(node)):  # the parser misses these
                _read(inner, script, depth + 20)


def _is_quoted_heredoc(node: "Node | None") -> bool:
    return bool(node and re.match(r"""<<-?\s*['"\\]""", _text(node)))


def _is_plain(node: "Node", source: bytes) -> bool:
    """Whether a shell splits this node just as the parser has."""
    kind, children = node.type, node.children
    if not children:
        before = source[max(0, node.start_byte - 1) : node.start_byte]
        is_token = kind in _TOKENS and re.fullmatch(_TOKENS[kind], _text(node), re.DOTALL)
        return kind == "program" or bool(is_token and (kind != "comment" or not before.strip()))
    gaps = [(a, source[a.end_byte : b.start_byte], b) for a, b in pairwise(children)]
    if kind in _STATEMENTS:
        is_escaped = children[0].type == "`" and "\\" in _text(node)
        return not is_escaped and all(_separates(*gap) for gap in gaps)
    if kind in _SPACED:
        may_touch = kind == "file_redirect"
        return all(
            re.fullmatch(rb"[ \t]+(\\\n[ \t]*)?", gap)
            or (not gap and (may_touch or _text(b).startswith(("<", ">"))))
            for _, gap, b in gaps
        )
    if kind == "string":
        return not any(gap.strip() for _, gap, _ in gaps)
    if kind == "expansion" and [each.type for each in children] != ["${", "variable_name", "}"]:
        return False
    is_alone = kind == "variable_assignment" and node.parent and node.parent.type != "command"
    return kind in _JOINED and not is_alone and not any(gap for _, gap, _ in gaps)


def _separates(one: "Node", gap: bytes, other: "Node") -> bool:
    are_statements = one.is_named and other.is_named and other.type != "comment"
    return not gap.strip() and (b"\n" in gap or not are_statements)


def _add_command(node: "Node", script: Script, depth: int) -> None:
    parts = [each for each in node.children if not each.type.endswith("_redirect")]
    # The parser puts the words that follow a redirect inside it.
    redirects = node.parent.children[1:] if node.parent and node.parent.type == "redirected_statement" else ()
    parts += [word for each in redirects for word in each.children_by_field_name("destination")[1:]]
    match words := [_value(part) for part in parts]:
        case [str(shell), "-c" | "-lc", str(line)] if _SHELL.fullmatch(shell):
            _read(line, script, depth + 20)
        case ["cd", str(path)] if path[:1] not in "-" and len(script.directories) < MOST_DIRECTORIES:
            # It may fail, or be in a subshell. `..` after a link leads to one of two places.
            joined = [posixpath.join(each, path) for each in script.directories]
            script.directories = [
                *dict.fromkeys((*script.directories, *joined, *map(posixpath.normpath, joined)))
            ]
        case _:
            script.commands.append(words)
            script.is_certain &= {"cd", "pushd", "popd", *KEYWORDS}.isdisjoint(words[:1])


def _add_redirect(node: "Node", script: Script) -> None:
    targets = [_value(each) for each in node.children_by_field_name("destination")]
    is_copy = any(each.type in (">&", "<&") for each in node.children)
    if len(targets) != 1 or not (target := targets[0]):
        script.is_certain = False
    elif target != "/dev/null" and not (is_copy and target.isdecimal()):
        script.files.append(target)


def _value(node: "Node") -> str | None:
    text = _text(node)
    if _COMPUTED.search(re.sub(r"""'[^']*'|"[^"`$\\]*\"""", "x", text)):
        return None
    try:
        (word,) = shlex.split(text)
    except ValueError:
        return None
    return word


def _text(node: "Node") -> str:
    return (node.text or b"").decode(errors="replace")
