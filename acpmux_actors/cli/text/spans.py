"""Styled text that is safe to show on a terminal."""

import re

# Text, or text and a style: bold, dim, red, green, yellow or cyan. `rich.text.Text.assemble` takes the same.
Span = str | tuple[str, str]

# C0 but for tab and newline, DEL, C1, Unicode's line breaks, and what overrides the direction of text.
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def harmless(text: str) -> str:
    """Spells out each character that could move the cursor, command the terminal or reorder a line."""
    if text.isprintable():
        return text
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def one_line(text: object) -> str:
    return " ".join(harmless(str(text)).split())


def clip(text: str, width: int) -> str:
    return text if len(text) <= width else text[: max(0, width - 1)] + "…"


def indent(text: str, margin: str) -> str:
    """Every line behind a margin, so that none of it can pass for our own words."""
    return "\n".join(margin + line for line in harmless(text).rstrip("\n").split("\n"))


def parts(span: Span) -> tuple[str, str]:
    return (span, "") if isinstance(span, str) else span
