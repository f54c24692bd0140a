"""The operations that need the client's connection or the daemon's process. All others are in `features/`."""

from acpmux_actors.daemon.methods import listening, process, prompts, sessions

__all__ = ["listening", "process", "prompts", "sessions"]
