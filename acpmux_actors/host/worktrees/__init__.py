"""The host's git helper: a short-lived process that makes or removes one worktree."""
