"""The sandbox: what a process may write, and holding it to that."""
