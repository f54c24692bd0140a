"""This folder is on the PYTHONPATH of whatever runs in a worktree of a Python project."""
