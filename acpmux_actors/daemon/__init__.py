"""The daemon: an engine with no I/O of its own, and the server that feeds it."""
