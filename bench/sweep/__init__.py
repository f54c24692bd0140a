"""Times every command, agent tool and wire method on a small and on a large input."""
