"""Installs this checkout into .venv, with the extras given as arguments. `venv.sh` reads the stamps."""

import fcntl
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"


def is_installed(stamp: Path) -> bool:
    changed = (ROOT / "setup.cfg").stat().st_mtime
    return (VENV / "bin/acpmux").exists() and stamp.exists() and stamp.stat().st_mtime >= changed


def run(*command: str | Path, remedy: str) -> None:
    if subprocess.run(command, check=False).returncode:
        sys.exit(f"Could not set up {VENV}. {remedy}")


def main(extras: list[str]) -> None:
    stamps = [VENV / f"installed-{part}" for part in ["runtime", *extras]]
    VENV.mkdir(exist_ok=True)
    with open(VENV / "set-up.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if all(map(is_installed, stamps)):  # by whoever had the lock
            return
        print(f"Setting up {VENV} ...", flush=True)
        if not (VENV / "bin/pip").exists():
            run(sys.executable, "-m", "venv", VENV, remedy="On Debian and Ubuntu, install python3-venv.")
        project = f"{ROOT}[{','.join(extras)}]" if extras else ROOT
        install = ["-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--editable", project]
        run(VENV / "bin/python", "-I", *install, remedy="Fix what pip reports above, then try again.")
        for stamp in stamps:
            stamp.touch()


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except KeyboardInterrupt:
        sys.exit(130)
