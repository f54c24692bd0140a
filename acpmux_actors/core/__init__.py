"""The rules, as plain data and functions."""
