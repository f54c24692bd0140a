"""The last release, from the repository's history."""

import compileall
import subprocess
from pathlib import Path

COMMIT = "2e20680"
CHECKOUT = Path(__file__).resolve().parents[2]


def unpack(folder: Path) -> Path | None:
    """The folder to import it from. None if there is no history, as in a source archive."""
    archive = subprocess.run(["git", "-C", CHECKOUT, "archive", COMMIT, "acpmux_actors"], capture_output=True)
    if archive.returncode:
        return None
    folder.mkdir(exist_ok=True)
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
    compileall.compile_dir(folder, quiet=1)
    return folder
