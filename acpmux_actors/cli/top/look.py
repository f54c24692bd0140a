"""The view's colours. Everything is drawn as `Text`, which no widget reads as markup."""

from rich.console import Console
from rich.style import Style
from rich.text import Text
from textual.strip import Strip
from textual.theme import Theme

from acpmux_actors.view.text import Span, harmless, parts

BACKGROUND, PANEL, SELECTED = "#11151c", "#1b212c", "#2a3850"
STYLES = {
    "": "",
    "bold": "bold",
    "quoted": "#a3b1c6",
    "code": "#9ecbff",
    "dim": "#7d889b",
    "faint": "#465063",
    "green": "#6fd08c",
    "yellow": "#f2c261",
    "red": "#ff7b72",
    "cyan": "#6cb6ff",
    "urgent": "bold #f08fe0",
}
THEME = Theme(
    name="acpmux",
    primary=STYLES["cyan"],
    accent="#f08fe0",
    warning=STYLES["yellow"],
    error=STYLES["red"],
    success=STYLES["green"],
    foreground="#e6ebf2",
    background=BACKGROUND,
    surface=PANEL,
    panel=PANEL,
)
_CONSOLE = Console()  # prints nothing: rich needs one to parse styles


def text(*spans: Span) -> Text:
    return Text.assemble(*((harmless(words), STYLES[style]) for words, style in map(parts, spans)), end="")


def strip(row: Text, width: int, style: Style) -> Strip:
    """One row of the screen."""
    return Strip(row.render(_CONSOLE)).apply_style(style).adjust_cell_length(width, style)


def dotted(*facts: Span) -> list[Span]:
    """Those that are not empty, with a dot between."""
    given = [fact for fact in facts if parts(fact)[0]]
    return [span for fact in given for span in ((" · ", "faint"), fact)][1:]


def keys(*pairs: tuple[str, str]) -> Text:
    return text(*(span for key, does in pairs for span in ((f" {key} ", "cyan"), (f"{does} ", "dim"))))
