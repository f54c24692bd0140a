"""What people are shown, as data that any interface can draw. Nothing here prints, or calls the daemon.

`swarm` has the sessions and what needs the person, `transcript` reads a log, and `words` words the rest.
"""
