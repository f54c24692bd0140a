"""The actor runtime, and the actors that hold all of the daemon's state."""
