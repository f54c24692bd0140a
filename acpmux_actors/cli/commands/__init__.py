"""A file for each command. It has a click command of its name, and its first line goes in --help."""
