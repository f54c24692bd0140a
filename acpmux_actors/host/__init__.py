"""The process that owns a machine's agents, so that they outlive the daemon."""
