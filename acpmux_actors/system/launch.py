"""Starting a home's daemon or host, and being the only one.

The new process holds a pipe as its stdout. It closes the pipe once it listens, or first writes why it
cannot.
"""

import fcntl
import os
import subprocess
import sys
from collections.abc import Mapping
from typing import Literal

from acpmux_actors.system.home import Home, without_session


def spawn(
    role: Literal["daemon", "host"],
    home: Home,
    *flags: str,
    environ: Mapping[str, str] = os.environ,
    python: str = sys.executable,
) -> "subprocess.Popen[bytes]":
    home.create()
    env = without_session(environ)
    log = os.open(home.file(f"{role}.log"), os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
    try:
        return subprocess.Popen(
            [python, "-P", "-m", f"acpmux_actors.{role}", home.path, *flags],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=log,
            cwd="/",
            env=env,
            start_new_session=True,
        )
    finally:
        os.close(log)


def complaint(process: "subprocess.Popen[bytes]") -> str:
    """Waits for a spawned process to be ready. Returns why it could not start, if it said."""
    assert process.stdout
    with process.stdout:
        return process.stdout.read().decode(errors="replace").strip()


def report_ready() -> None:
    sys.stdout.flush()
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())


def try_lock(path: str) -> int | None:
    """A descriptor that owns `path` until it closes, however its process ends; None if it is taken."""
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        return None
    return descriptor
