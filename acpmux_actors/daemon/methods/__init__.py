"""The operations that need the client's connection or the daemon's process. All others are in `features/`."""

from acpmux_actors.daemon.methods import exporting, importing, listening, process, prompts, sessions

__all__ = ["exporting", "importing", "listening", "process", "prompts", "sessions"]
