"""Where a home's files are, and how its background processes start."""
