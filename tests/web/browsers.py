"""Chromium, for the tests and the benchmark."""

import os
import shutil

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
LAPTOP = {"viewport": {"width": 1440, "height": 900}}
PHONE = {"viewport": {"width": 390, "height": 844}, "is_mobile": True, "has_touch": True}


def program():
    return os.environ.get("ACPMUX_CHROMIUM") or shutil.which("chromium")


def launch_options():
    """It looks up no name, so it cannot reach anything but loopback."""
    return {
        "executable_path": program(),
        "args": [*QUIET, "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
    }
