"""The application around the dashboard."""

from typing import ClassVar

from textual.app import App
from textual.binding import Binding, BindingType

from acpmux_actors.cli.top import look
from acpmux_actors.cli.top.dashboard import Dashboard
from acpmux_actors.system.home import Home


class Top(App[None]):
    """With `root`, it shows only that tree. `first` is the id of the session to select."""

    TITLE = "acpmux"
    CSS_PATH = "top.tcss"
    ENABLE_COMMAND_PALETTE = False
    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+c", "quit", show=False, priority=True)]

    def __init__(self, home: Home, root: str | None = None, first: str | None = None) -> None:
        super().__init__()
        self.register_theme(look.THEME)
        self.theme = look.THEME.name
        self.dashboard = Dashboard(home, root, first)

    def get_default_screen(self) -> Dashboard:
        return self.dashboard
