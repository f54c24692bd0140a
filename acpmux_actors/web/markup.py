"""The templates, and the only ways in which text becomes HTML."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from hashlib import sha256
from typing import Any

import jinja2
from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup, escape

from acpmux_actors.core import money, names
from acpmux_actors.view import asks, board, patches, spending, text, tool_calls, words
from acpmux_actors.view import markdown as view_markdown
from acpmux_actors.view.text import Span, harmless, parts
from acpmux_actors.web.page import address

DEEPEST_HEADING = 6
_MAY_LOSE_TEXT = re.compile(r"[*|>]| {16}|[-+.)] [-+\d]")  # a table, or what can be nested


class _Markdown(MarkdownIt):
    """No raw HTML and no images. A link must lead to a web site, and opens apart from this page."""

    def __init__(self) -> None:
        super().__init__("commonmark", {"html": False, "breaks": True})
        self.enable("table").disable(["image", "entity", "reference", "lheading", "escape"])

    def validateLink(self, url: str) -> bool:
        return url.lower().startswith(("https://", "http://"))

    def html(self, source: str) -> str:
        tokens = self.parse(source)
        for block in tokens:
            for each in (block, *(block.children or ())):
                _adjust(each)
        html: str = self.renderer.render(tokens, self.options, {})
        return html


def _adjust(token: Token) -> None:
    if token.type == "link_open":
        token.attrs |= {"target": "_blank", "rel": "noreferrer", "title": token.attrs["href"]}
    elif token.tag in ("em", "strong") and token.markup.startswith("_"):  # as in __init__.py
        token.type, token.content = "text", token.markup
    elif token.type in ("heading_open", "heading_close"):  # below the page's own
        token.tag = f"h{min(int(token.tag[1]) + 1, DEEPEST_HEADING)}"
    elif token.attrs.pop("style", None) == "text-align:right":
        token.attrs["class"] = "right"
    token.info = ""  # a fence's would become a class


_markdown = _Markdown()


def markdown(source: str) -> Markup:
    pieces = (piece.strip("\n").rstrip() for piece in view_markdown.blocks(harmless(source))[0])
    return Markup("").join(map(_piece, filter(None, pieces)))


@lru_cache(2048)  # a message is drawn again each time that it grows
def _piece(source: str) -> Markup:
    """It stays as written where it does in the terminal: Markdown would drop some of it, or take too long."""
    is_risky = len(source) > view_markdown.LONGEST_BLOCK or _MAY_LOSE_TEXT.search(source)
    if is_risky and "\n".join(map(text.plain, view_markdown.lines(source))) == source:
        return Markup('<p class="cause">{}</p>').format(source)
    return Markup(_markdown.html(source))


def styled(span: Span) -> Markup:
    said, style = parts(span)
    said = escape(harmless(said))
    return Markup(f'<span class="{escape(style)}">{said}</span>') if style and said else said


def block(spans: Iterable[Span]) -> Markup:
    """Lines for a box, which sets them apart as the terminal's margin does."""
    bare = ((re.sub(f"(?m)^{tool_calls.MARGIN}", "", said), style) for said, style in map(parts, spans))
    return Markup("").join(map(styled, bare))


def with_code(sentence: str) -> Markup:
    """acpmux's own words, in which commands stand between backticks."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(harmless(sentence)))))


def dotted(spans: Sequence[Span]) -> Markup:
    return Markup(" · ").join(filter(None, map(styled, spans)))


def digest(value: object) -> str:
    """An element's id for any value."""
    return sha256(ascii(value).encode()).hexdigest()[:12]


def _finalize(value: Any) -> Any:
    return harmless(value) if isinstance(value, str) and not isinstance(value, Markup) else value


TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__),
    autoescape=True,
    finalize=_finalize,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
TEMPLATES.filters |= {each.__name__: each for each in (markdown, styled, block, with_code, dotted, digest)}
TEMPLATES.filters |= {"count": text.count, "clock": text.clock, "clip": text.clip, "dollars": money.dollars}
TEMPLATES.globals |= {"asks": asks, "board": board, "names": names, "spending": spending, "words": words}
TEMPLATES.globals |= {"patches": patches, "tool_calls": tool_calls}
TEMPLATES.globals |= {"address": address, "duration": text.duration, "some": text.some}
