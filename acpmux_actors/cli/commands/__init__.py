"""The click commands. One that returns a number exits with it."""
