"""Small git repositories."""

import os
import subprocess
from pathlib import Path

# No settings, and so no identity.
PLAIN = {"PATH": os.environ["PATH"], "GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}


def git(folder, *arguments):
    settings = ["user.name=Test", "user.email=test@example.com", "protocol.file.allow=always"]
    options = [word for setting in settings for word in ("-c", setting)]
    return subprocess.check_output(["git", "-C", folder, *options, *arguments], text=True, env=PLAIN)


def branches(repo):
    return git(repo, "branch", "--format=%(refname:short)").split()


def write(folder, files):
    for name, text in files.items():
        Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
        Path(folder, name).write_text(text)


def commit(repo, files):
    write(repo, files)
    git(repo, "add", "-A")
    git(repo, "commit", "-qm", "Change")


def new_repo(folder, files):
    folder.mkdir(parents=True)
    git(folder, "init", "-qb", "main")
    commit(folder, files)
    return folder


def set_identity(repo):
    """In its own settings, so that another machine has none."""
    git(repo, "config", "user.name", "Test")
    git(repo, "config", "user.email", "test@example.com")
    return repo


def add_submodule(repo, path, origin):
    git(repo, "submodule", "add", "-q", origin, path)
    git(repo, "submodule", "update", "-q", "--init", "--recursive")
    commit(repo, {})
