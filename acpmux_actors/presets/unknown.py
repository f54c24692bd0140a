"""An agent that acpmux does not know, or a known one behind a wrapper, until it has said what it is."""

from acpmux_actors.presets.base import Launch, Launching, Preset

# These two would run a project's code before they answer `initialize`, and so before trust is checked.
_WITHOUT_PROJECT_SETTINGS = {"OPENCODE_DISABLE_PROJECT_CONFIG": "true", "GEMINI_RESTRICTED_MODE": "true"}


class Unknown(Preset):
    def launch(self, program: list[str], how: Launching) -> Launch:
        return Launch(program, _WITHOUT_PROJECT_SETTINGS, {})
