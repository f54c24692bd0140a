"""Making, changing and removing worktrees. Only the host's helper processes run this."""
