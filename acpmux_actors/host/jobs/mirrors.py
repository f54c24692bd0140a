"""A mirror: the repository from which a tree's tasks get their worktrees on another machine."""

import os
from collections.abc import Mapping

from acpmux_actors.host.paths import mirror_path, mirror_record
from acpmux_actors.host.worktrees import locks, records
from acpmux_actors.protocol.jobs import Mirrored, Transfer
from acpmux_actors.system.git import COPIED_FILES, Git, GitError
from acpmux_actors.system.home import Home
from acpmux_actors.system.projects import project_of

_SETTINGS = ("user.name", "user.email", "core.autocrlf", "core.eol")


def describe(git: Git, transfer: Transfer) -> Mirrored:
    """Of the person's repository. Without its filter, a worker would commit a secret file in the clear."""
    texts = {name: records.text(f"{git.repository()}/{name}") for name in COPIED_FILES}
    files = {name: f"{text}\n" for name, text in texts.items() if text}
    has_filters = "filter=" in files.get("info/attributes", "") or git.succeeds(
        "grep", "--quiet", "-E", "^[^#].*[[:space:]]filter=", transfer.commit, "--", "*.gitattributes"
    )
    if has_filters or git("ls-tree", transfer.commit, ".gitmodules"):
        what = "a filter, such as Git LFS or git-crypt" if has_filters else "submodules"
        raise GitError(
            f"{git.folder} uses {what}, and only plain commits go to another machine. Run its tasks here."
        )
    if ignored := _ignored_everywhere(git):  # first, since the repository's own patterns override these
        files["info/exclude"] = f"{ignored}\n{files.get('info/exclude', '')}"
    settings = {name: value for name in _SETTINGS if (value := git("config", "--default=", name))}
    prefix = os.path.relpath(os.path.realpath(transfer.checkout), git.folder)
    return Mirrored(project_of(transfer.checkout), prefix, settings, files)


def _ignored_everywhere(git: Git) -> str:
    folder = git.env.get("XDG_CONFIG_HOME") or f"{git.env.get('HOME', '')}/.config"
    path = git("config", "--type=path", f"--default={folder}/git/ignore", "core.excludesFile")
    return records.text(os.path.join(git.folder, path)) if path else ""


def git_of(home: Home, transfer: Transfer, env: Mapping[str, str]) -> Git:
    return Git(mirror_path(home, transfer.mirror), env)


def exists(home: Home, transfer: Transfer) -> bool:
    return os.path.exists(mirror_record(mirror_path(home, transfer.mirror)))


def make(home: Home, transfer: Transfer, mirrored: Mirrored, env: Mapping[str, str]) -> None:
    """Its record comes last, so one that was cut short is made again."""
    if exists(home, transfer):
        return
    path = mirror_path(home, transfer.mirror)
    for folder in (f"{path}/{mirrored.prefix}", f"{path}/.git/info"):
        os.makedirs(folder, exist_ok=True)
    locks.clear(f"{path}/.git/config", f"{path}/.git/HEAD")
    git, hashing = Git(path, env, pinned=False), "sha1" if len(transfer.commit) == 40 else "sha256"
    git("init", "--quiet", "--template=", "--initial-branch=none", f"--object-format={hashing}")
    for name, value in mirrored.settings.items():
        git("config", name, value)
    for name, text in mirrored.files.items():
        records.write(f"{path}/.git/{name}", text)
    records.save(mirror_record(path), mirrored)


def advance(git: Git, transfer: Transfer) -> str:
    """Its result branch says which work has landed. Returns the tree's directory there."""
    ref, mirrored = f"refs/heads/{transfer.branch}", records.load(mirror_record(git.folder), Mirrored)
    with locks.taking_turns(git.repository()):
        if not (now := git.commit_of(ref)) or not git.is_ancestor(transfer.commit, now):
            locks.clear(f"{git.repository()}/{ref}")
            git("update-ref", ref, transfer.commit)
    return os.path.normpath(f"{git.folder}/{mirrored.prefix if mirrored else ''}")
