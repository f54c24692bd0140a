"""Styled text that is safe to show, and numbers as words."""

import re
import time

# Text, or text and a style: bold, dim, quoted, code, urgent, red, green, yellow or cyan.
Span = str | tuple[str, str]
Line = list[Span]

# C0 but for tab and newline, DEL, C1, Unicode's line breaks, and what overrides the direction of text.
_CONTROL = "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]"


def harmless(text: str) -> str:
    """Spells out each character that could move the cursor, command the terminal or reorder a line."""
    if text.isprintable():
        return text
    return re.sub(_CONTROL, lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def one_line(text: object) -> str:
    return " ".join(harmless(str(text)).split())


def unbolded(markdown: str) -> str:
    return re.sub(r"(?<!\w)\*\*(\w[^*]*)\*\*", r"\1", markdown)


def clip(text: str, width: int) -> str:
    return text if len(text) <= width else text[: max(0, width - 1)] + "…"


def indent(text: str, margin: str) -> str:
    """Every line behind a margin, so that none of it can pass for our own words."""
    return "\n".join(margin + line for line in harmless(text).rstrip("\n").split("\n"))


def parts(span: Span) -> tuple[str, str]:
    return (span, "") if isinstance(span, str) else span


def plain(line: Line) -> str:
    return "".join(parts(span)[0] for span in line)


def now_ms() -> int:
    return round(time.time() * 1000)


def duration(ms: float) -> str:
    minutes, seconds = divmod(max(0, int(ms // 1000)), 60)
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24)
    if days:
        return f"{days}d{hours:02}h"
    if hours:
        return f"{hours}h{minutes:02}m"
    return f"{minutes}m{seconds:02}s" if minutes else f"{seconds}s"


def clock(at: int) -> str:
    """With the day, unless that is today."""
    then = time.localtime(at / 1000)
    return time.strftime("%H:%M" if then[:3] == time.localtime()[:3] else "%a %H:%M", then)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def some(names: list[str], most: int = 5, between: str = ", ") -> str:
    more = [f"and {len(names) - most:,} more"] if names[most:] else []
    return between.join([*map(one_line, names[:most]), *more])
