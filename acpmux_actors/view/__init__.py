"""What people are shown, as data that any interface can draw. Nothing here prints.

`swarm` has the sessions and what needs the person, `transcript` reads a log, and `words` words the rest.
Only `reading` and `timeline.history` call the daemon, through a client that they are given.
"""
