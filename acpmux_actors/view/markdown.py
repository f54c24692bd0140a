"""An agent's Markdown as lines of harmless, styled text. HTML stays as written; a link shows its address."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import zip_longest
from typing import TYPE_CHECKING

from acpmux_actors.view.text import Line, Span, harmless, parts, plain

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.tree import SyntaxTreeNode

LONGEST_BLOCK = 20_000  # characters. A longer one is shown as written.
WIDEST_COLUMN = 40  # a longer cell pushes its own row along, and no other
_FENCE = re.compile(r" {0,3}(`{3,}(?=[^`]*$)|~{3,})(.*)")
_LANGUAGE = re.compile(r"(?:```|~~~)\w{1,20}$", re.MULTILINE)
_MARKUP = re.compile(r"[*`|\\]|\]\(|^ *(?:[#>+-]|~~~|\d+[.)])", re.MULTILINE)


def blocks(text: str) -> tuple[list[str], str]:
    """Pieces that can be rendered apart, of which more text changes only the last; and any open fence."""
    pieces: list[list[str]] = [[]]
    fence, follows_blank = "", False
    for line in text.split("\n"):
        if follows_blank and not fence and line[:1].strip():
            pieces.append([])
        pieces[-1].append(line)
        follows_blank = not line.strip()
        if found := _FENCE.match(line):
            is_closed = found[1].startswith(fence) and not found[2].strip()
            fence = found[1] if not fence else "" if is_closed else fence
    return ["\n".join(piece) for piece in pieces], fence


def lines(text: str) -> list[Line]:
    """The agent's own line breaks are kept."""
    rendered = (_block(piece.strip("\n").rstrip()) for piece in blocks(text)[0] if piece.strip())
    return [line for block in rendered for line in ([], *block)][1:]


@lru_cache(maxsize=256)  # a message is rendered again each time that it grows
def _block(text: str) -> list[Line]:
    if len(text) <= LONGEST_BLOCK and _MARKUP.search(text):
        from markdown_it.tree import SyntaxTreeNode

        try:
            made = [*_children(SyntaxTreeNode(_parser().parse(text)))]
        except RecursionError:  # emphasis within emphasis, without end
            made = []
        # Markdown drops some text, such as a row's extra cells or what is nested too deep.
        if _letters("".join(map(plain, made))) >= _letters(_LANGUAGE.sub("", text)):
            return [[(harmless(words), style) for words, style in map(parts, line)] for line in made]
    return [[line] for line in harmless(text).split("\n")]


def _letters(text: str) -> int:
    return sum(map(str.isalnum, text))


@cache
def _parser() -> "MarkdownIt":
    """Without the rules that would drop or change text that was not meant as Markdown."""
    from markdown_it import MarkdownIt

    parser = MarkdownIt("commonmark", {"html": False})
    return parser.enable("table").disable(["entity", "reference", "lheading", "autolink", "escape"])


def _children(node: "SyntaxTreeNode") -> Iterator[Line]:
    for child in node.children:
        yield from _node(child)


def _node(node: "SyntaxTreeNode") -> Iterator[Line]:
    match node.type:
        case "paragraph" | "heading":
            yield from _inline_lines(node, "bold" if node.type == "heading" else "")
        case "fence" | "code_block":
            for code in node.content.removesuffix("\n").split("\n") if node.content else ():
                yield ["  ", (code, "code")]
        case "hr":
            yield [("─" * 20, "dim")]
        case "blockquote":
            yield from ([("▎ ", "dim"), *line] for line in _children(node))
        case "list_item":
            bullet = f"{node.info}{node.markup} " if node.info else "- "
            for number, line in enumerate([*_children(node)] or [[]]):
                yield [(" " * len(bullet) if number else bullet, "dim"), *line]
        case "table":
            yield from _table([row for section in node.children for row in section.children])
        case _:
            yield from _children(node)


def _table(rows: list["SyntaxTreeNode"]) -> Iterator[Line]:
    cells = [
        [_inline_lines(cell, "" if number else "bold")[0] for cell in row.children]
        for number, row in enumerate(rows)
    ]
    columns = zip_longest(*cells, fillvalue=list[Span]())
    widths = [min(WIDEST_COLUMN, max(len(plain(cell)) for cell in column)) for column in columns]
    for row in cells:
        padded = (
            [*cell, " " * max(2, width + 2 - len(plain(cell)))]
            for cell, width in zip(row, widths, strict=False)
        )
        yield [span for cell in padded for span in cell][:-1]


def _inline_lines(node: "SyntaxTreeNode", style: str) -> list[Line]:
    made: list[Line] = [[]]
    for span in _inline(node, style):
        if span == "\n":
            made.append([])
        else:
            made[-1].append(span)
    return made


def _inline(node: "SyntaxTreeNode", style: str) -> Iterator[Span]:
    for child in node.children:
        match child.type:
            case "text":
                yield child.content, style
            case "code_inline":
                yield child.content, "code"
            case "softbreak" | "hardbreak":
                yield "\n"
            case "strong" if child.markup == "**":
                yield from _inline(child, "bold")
            case "link" | "image":
                yield from _inline(child, style)
                yield f" ({child.attrs.get('href') or child.attrs.get('src')})", "dim"
            case _:  # with its marks, as in __init__.py or 2*3*4
                marks = [(child.markup, style)] * (child.type != "inline")
                yield from (*marks, *_inline(child, style), *marks)
