"""Installs this checkout into .venv, with the extras given as arguments. `venv.sh` reads the stamps."""

import compileall
import fcntl
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"


def is_installed(stamp: Path) -> bool:
    """A stamp names its checkout, since a copied .venv would still run the original's code."""
    return (
        all(path.exists() for path in (stamp, VENV / "bin/acpmux", VENV / "bin/python"))
        and stamp.read_text() == f"{ROOT}\n"
        and stamp.stat().st_mtime >= (ROOT / "setup.cfg").stat().st_mtime
    )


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
        if not (VENV / "bin/python").exists():  # or its Python has been removed
            for link in VENV.glob("bin/python*"):
                link.unlink()
        if not all((VENV / "bin" / program).exists() for program in ("python", "pip")):
            run(sys.executable, "-m", "venv", VENV, remedy="On Debian and Ubuntu, install python3-venv.")
        project = f"{ROOT}[{','.join(extras)}]" if extras else ROOT
        install = ["-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--editable", project]
        run(VENV / "bin/python", "-I", *install, remedy="Fix what pip reports above, then try again.")
        compileall.compile_dir(ROOT / "acpmux_actors", quiet=2)  # as pip does for a plain install
        for stamp in stamps:
            stamp.write_text(f"{ROOT}\n")


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except KeyboardInterrupt:
        sys.exit(130)
