"""The swarm that `acpmux demo` shows: its scripts, how it is run, and what its log proves."""
