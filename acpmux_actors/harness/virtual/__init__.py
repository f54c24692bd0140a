"""The production engine, store and link, with the clock, disk, sockets and processes replaced."""
