"""Finding or installing acpx, the peer that some targets are stated against."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from bench.rig.checks import Failed, check

VERSION = "0.19.1"
OLDEST_NODE = 22


class Installation(NamedTuple):
    node: str
    package: Path


def cached(cache: Path) -> Path:
    return cache / f"acpx-{VERSION}/node_modules/acpx"


def install(cache: Path, node: str) -> None:
    path = f"{Path(_find_node(node)).parent}{os.pathsep}{os.environ['PATH']}"
    prefix = cached(cache).parent.parent
    argv = ["npm", "install", "--prefix", str(prefix), "--ignore-scripts", "--no-audit", f"acpx@{VERSION}"]
    done = subprocess.run(argv, env=os.environ | {"PATH": path}, stdout=sys.stderr, check=False)
    check(done.returncode == 0, "Could not install acpx. Fix what npm reports above, then try again.")


def locate(package: Path, node: str) -> Installation:
    try:
        manifest = json.loads((package / "package.json").read_text())
    except OSError:
        raise Failed(f"{package} holds no package. Give a folder such as node_modules/acpx.") from None
    found = f"{manifest.get('name')} {manifest.get('version')}"
    check(found == f"acpx {VERSION}", f"{package} is {found}, and the targets are for acpx {VERSION}.")
    return Installation(_find_node(node), package.resolve())


def _find_node(node: str) -> str:
    advice = f"acpx needs Node {OLDEST_NODE} or later. Name one with --node, or pass --no-acpx."
    if not (program := shutil.which(node)):
        raise Failed(f"There is no program {node}. {advice}")
    version = subprocess.run(
        [program, "--version"], capture_output=True, text=True, check=True
    ).stdout.strip()
    major = version.removeprefix("v").partition(".")[0]
    check(major.isdigit() and int(major) >= OLDEST_NODE, f"{program} is {version}. {advice}")
    return os.path.abspath(program)
