"""A tree's past as one picture: `history` reads the logs, and `picture` draws what it found."""
