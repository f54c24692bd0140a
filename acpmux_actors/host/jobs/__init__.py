"""What a helper process does for the host: the jobs of `protocol/jobs.py`, and making a worktree."""
