"""An ACP agent on stdio that shows an editor each tree as one thread. It is a client of the daemon."""
