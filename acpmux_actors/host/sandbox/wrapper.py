"""`python -I -S wrapper.py RULES PROGRAM...` confines itself, sees a forbidden write fail, and runs PROGRAM.

Nothing that the program's directory or variables name is loaded before then. So it starts in `/`, and gets
those variables under other names.
"""

import json
import os
import signal
import sys
from typing import NamedTuple

PREFIX = "ACPMUX_INSIDE_"
UNCONFINED, NOT_FOUND, NOT_STARTED = 97, 127, 126  # its exit codes
COMPLAINT = "acpmux sandbox: "

_PASSED_ON = ("ACPMUX_PROCESS_MARK", "GIT_PROTOCOL")  # which the host and git add as they start it
_OLDEST_LANDLOCK = 3  # the first that can refuse to truncate a file
_LINUX_DEVICES = ("null", "zero", "full", "random", "urandom", "tty", "ptmx", "pts", "shm")
_SANDBOX_EXEC = "/usr/bin/sandbox-exec"
_PROFILE = """\
(version 1)
(allow default)
(deny signal)
(allow signal (target same-sandbox))
(deny appleevent-send)
(deny lsopen)
(deny job-creation)
(deny user-preference-write)
(deny file-write*)
(allow file-write-data
    (literal "/dev/null" "/dev/zero" "/dev/tty" "/dev/ptmx" "/dev/dtracehelper")
    (regex #"^/dev/(ttys[0-9]+|fd/[0-9]+)$"))
"""


class Confinement(NamedTuple):
    writable: list[str]  # real paths
    forbidden: str  # a folder that it could write if it were free
    cwd: str
    library: str  # the folder that holds py_landlock
    is_inside: bool = False  # of sandbox-exec


class Unconfined(Exception):
    """Why, for people."""


def command(
    rules: Confinement, program: list[str], python: str = sys.executable, file: str = ""
) -> list[str]:
    return [python, "-I", "-S", file or __file__, json.dumps(rules), *program]


def seatbelt_command(rules: Confinement, program: list[str]) -> list[str]:
    """Paths go in as parameters, so none can be read as a rule. An agent may not replace a granted folder."""
    profile, parameters = _PROFILE, []
    for number, path in enumerate(rules.writable):
        profile += f'(allow file-write* (subpath (param "W{number}")))\n'
        parameters += ["-D", f"W{number}={path}"]
    for number in range(len(rules.writable)):
        profile += f'(deny file-write-unlink (literal (param "W{number}")))\n'
    return [_SANDBOX_EXEC, "-p", profile, *parameters, *command(rules._replace(is_inside=True), program)]


def _confine(rules: Confinement, program: list[str]) -> None:
    if sys.platform == "linux":
        _apply_landlock(rules)
    elif not rules.is_inside:
        os.execv(_SANDBOX_EXEC, seatbelt_command(rules, program))


def _apply_landlock(rules: Confinement) -> None:
    sys.path.append(rules.library)
    from py_landlock import AccessFs, Landlock, LandlockError, Scope

    reading = AccessFs.READ_FILE | AccessFs.READ_DIR | AccessFs.EXECUTE | AccessFs.IOCTL_DEV
    in_a_folder = ~(AccessFs.MAKE_CHAR | AccessFs.MAKE_BLOCK)  # through which root could reach a disk
    devices = filter(os.path.exists, (f"/dev/{name}" for name in _LINUX_DEVICES))
    try:
        landlock = Landlock(strict=False).allow_all_network().allow_scope(Scope.ABSTRACT_UNIX_SOCKET)
        if landlock.abi_version < _OLDEST_LANDLOCK:
            raise Unconfined(f"this kernel's Landlock has version {landlock.abi_version}, which is too old")
        landlock.add_path_rule("/", access=reading)
        for path in (*devices, *rules.writable):
            access = in_a_folder if os.path.isdir(path) else AccessFs.WRITE_FILE | AccessFs.TRUNCATE
            landlock.add_path_rule(path, access=access)
        landlock.apply()
    except LandlockError as error:
        raise Unconfined(str(error)) from None


def _prove(forbidden: str) -> None:
    probe = os.path.join(forbidden, f".sandbox-probe-{os.getpid()}")
    try:
        os.close(os.open(probe, os.O_WRONLY | os.O_CREAT, 0o600))
    except PermissionError:
        return
    os.unlink(probe)
    raise Unconfined(f"a write to {forbidden} was not refused")


def _give_up(code: int, cause: object) -> None:
    print(f"{COMPLAINT}{cause}", file=sys.stderr)
    sys.exit(code)


def main(rules: Confinement, program: list[str]) -> None:
    try:
        _confine(rules, program)
        _prove(rules.forbidden)
    except (Unconfined, OSError, ImportError) as error:
        _give_up(UNCONFINED, error)
    env = {name.removeprefix(PREFIX): value for name, value in os.environ.items() if name.startswith(PREFIX)}
    env |= {name: os.environ[name] for name in _PASSED_ON if name in os.environ}
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores them, and a program would inherit that
        signal.signal(number, signal.SIG_DFL)
    try:
        os.chdir(rules.cwd)
        os.execvpe(program[0], program, env)
    except OSError as error:
        is_missing = isinstance(error, FileNotFoundError) and error.filename != rules.cwd
        _give_up(NOT_FOUND if is_missing else NOT_STARTED, error)


if __name__ == "__main__":
    main(Confinement(*json.loads(sys.argv[1])), sys.argv[2:])
