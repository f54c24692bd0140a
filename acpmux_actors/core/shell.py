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
Sketch = list[str]  # words without their quotes, and with UNKNOWN for each expansion

UNKNOWN = "${_}"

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
_EXPANSIONS = ("expansion", "substitution")  # how the names of such nodes end
_SHELL_BEFORE_ITS_INPUT = re.compile(rb"(^|[\s;&|(`/])(ba|z|da)?sh( +-\S+)* *$")
_MISREAD = re.compile(r"\n\\\w|\$\{[^}]{0,200}`")  # a line that starts with an escape; backticks in `${}`
_COMPUTED = re.compile(r"[*?[\]{}~\\$`]|^=")


@dataclass
class Script:
    commands: list[Words] = field(default_factory=list)  # each simple command, with its assignments
    sketches: list[Sketch] = field(default_factory=list)  # of each command that it may run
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
    # A shell may run what the parser has misread, so any stretch of it may be a command.
    if top.has_error or (not script.is_certain and _MISREAD.search(line)):
        stretches = re.split(r"[;&|()`\n]", re.sub(r"""['"\\]""", "", line))
        script.sketches += [each.split() for each in stretches]


def _visit(node: "Node", source: bytes, script: Script, depth: int) -> None:
    if node.type in ("heredoc_redirect", "herestring_redirect"):
        _add_input_of_a_shell(node, source, script)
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


def _add_input_of_a_shell(node: "Node", source: bytes, script: Script) -> None:
    if _SHELL_BEFORE_ITS_INPUT.search(source[max(0, node.start_byte - 100) : node.start_byte]):
        body = [_text(node).partition("\n")[2]] if node.type == "heredoc_redirect" else None
        script.sketches.append(["sh", *(body or map(_sketch, node.named_children))])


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
            script.sketches.append([word or _sketch(part) for word, part in zip(words, parts, strict=True)])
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


def _sketch(node: "Node") -> str:
    text, inside = node.text or b"", [node]
    while inside:  # from the last, so that the others' places stay
        if (each := inside.pop()).type.endswith(_EXPANSIONS):
            start, end = each.start_byte - node.start_byte, each.end_byte - node.start_byte
            text = text[:start] + UNKNOWN.encode() + text[end:]
        else:
            inside += each.children
    try:
        words = shlex.split(text.decode(errors="replace"))
    except ValueError:
        return UNKNOWN
    return re.sub(r"\\([$`])", r"\1", " ".join(words))  # shlex leaves these escapes in double quotes


def _text(node: "Node") -> str:
    return (node.text or b"").decode(errors="replace")
