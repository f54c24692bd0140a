"""The session's agent: its process, its conversation, and what it says."""
