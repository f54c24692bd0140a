"""Durable state, in SQLite."""
