"""Git, with no need of the user's settings."""

import subprocess


def git(cwd, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    return subprocess.check_output(["git", *identity, *arguments], cwd=cwd, text=True).strip()
