"""Installing mergetrain, the local merge queue that the targets of landing are stated against."""

import subprocess
import sys
from pathlib import Path

from bench.rig.checks import check

VERSION = "3.7.1"


def cached(cache: Path) -> Path:
    return cache / f"mergetrain-{VERSION}/bin/mergetrain"


def install(cache: Path) -> None:
    venv = cached(cache).parent.parent
    for argv in (
        [sys.executable, "-m", "venv", str(venv)],
        [str(venv / "bin/python"), "-m", "pip", "install", "--quiet", f"mergetrain=={VERSION}"],
    ):
        done = subprocess.run(argv, stdout=sys.stderr, check=False)
        check(
            done.returncode == 0, "Could not install mergetrain. Fix what is reported above, then try again."
        )
