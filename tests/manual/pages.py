"""The manual's pages, read as Markdown: their code blocks, links and anchors."""

import re
from pathlib import Path
from typing import NamedTuple

from markdown_it import MarkdownIt

TOP = Path(__file__).parents[2]
PAGES = [TOP / "README.md", *sorted(TOP.glob("docs/*.md"))]


class Block(NamedTuple):
    language: str
    text: str
    line: int  # of its opening fence

    @property
    def source(self):
        """Padded, so that a traceback gives the page's line numbers."""
        return "\n" * self.line + self.text


def _tokens(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text(encoding="utf-8"))


def blocks(page, language=None):
    found = [
        Block(each.info, each.content, each.map[0] + 1) for each in _tokens(page) if each.type == "fence"
    ]
    return [block for block in found if language in (None, block.language)]


def links(page):
    inline = [child for token in _tokens(page) for child in token.children or []]
    return [target for each in inline if (target := each.attrGet("href") or each.attrGet("src"))]


def anchors(page):
    """As GitHub makes them."""
    tokens = _tokens(page)
    titles = [tokens[index + 1].content for index, each in enumerate(tokens) if each.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}
