"""An ACP agent that follows a script. It does no I/O, so it runs as a process and in the virtual world.

Tests start hundreds of these processes: import nothing slow here, such as asyncio, msgspec or the engine.
"""
