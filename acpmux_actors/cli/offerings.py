"""An agent's models, efforts and modes, as lines."""

from typing import TYPE_CHECKING

from acpmux_actors.view.text import Span, one_line

if TYPE_CHECKING:
    from acpmux_actors.features.models import Offerings


def lines(offered: "Offerings", margin: str = "") -> list[list[Span]]:
    """The one in use comes first."""
    rows: list[list[Span]] = []
    for title, each in ("model", offered.model), ("effort", offered.effort), ("mode", offered.mode):
        others = ", ".join(one_line(value) for value in each.offered if value != each.current)
        if each.current or others:
            rest = f"  (or {others})" if others else ""
            rows.append([f"{margin}{title:<8}", (one_line(each.current or "?"), "bold"), (rest, "dim")])
    return rows or [[f"{margin}Its agent offers nothing to choose."]]
