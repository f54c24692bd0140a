"""A worktree that is a private clone, as a job inside its sandbox sees it.

Its folder exists before the job starts, and stays. `host/jobs/clones.py` does what lies outside it.
"""

import os
import re
import shutil
from contextlib import suppress

from acpmux_actors.host.temporary import delete_folder
from acpmux_actors.host.worktrees import changes, records
from acpmux_actors.host.worktrees.worktree import Worktree
from acpmux_actors.system.git import COPIED_FILES, Git, GitError
from acpmux_actors.system.projects import checkout_of

_MIRROR = "acpmux-mirror.json"
_OF_ONE_REPOSITORY = re.compile(
    r"(remote|branch|extensions|include|includeif|maintenance)\..*|lfs\.storage"
    r"|core\.(bare|worktree|repositoryformatversion|sparsecheckout.*|fsmonitor)|index\.sparse"
)
# Signing writes to the person's keyring, and maintenance would outlast the command that started it.
_OWN_SETTINGS = [("commit.gpgsign", "false"), ("tag.gpgsign", "false"), ("gc.autodetach", "false")]


class Clone(Worktree):
    @property
    def lender(self) -> Git:
        """The person's repository, whose objects it borrows."""
        checkout = checkout_of(self.path)
        assert checkout
        return Git(checkout.repository, self.env)

    def add(self, source: Git, start: str | None, is_scratch: bool) -> None:
        git = Git(self.path, source.env, pinned=False)
        git(
            "init", "--quiet", "--template=", f"--object-format={source('rev-parse', '--show-object-format')}"
        )
        lender = self.lender
        records.write(self.record("objects/info/alternates"), f"{lender.folder}/objects\n")
        os.makedirs(self.record("info"), exist_ok=True)
        for name in COPIED_FILES:
            with suppress(FileNotFoundError):
                shutil.copyfile(f"{lender.folder}/{name}", self.record(name))
        for key, value in _settings(lender) + _OWN_SETTINGS:
            git("config", "--add", key, value)
        if not is_scratch:
            git("symbolic-ref", "HEAD", self.ref)
        git("update-ref", *(["--no-deref"] * is_scratch), "HEAD", start or lender.commit_of(self.ref))
        self.mirror_refs()

    def mirror_refs(self) -> None:
        """The person's branches become remote ones with no remote's name, so `git merge main` finds them."""
        rows = self.lender("for-each-ref", "--format=%(refname) %(objectname)", "refs/remotes", "refs/tags")
        now = dict(row.split(" ") for row in rows.splitlines())
        remotes = {name.split("/")[2] for name in now if name.startswith("refs/remotes/")}
        rows = self.lender("for-each-ref", "--format=%(refname:strip=2) %(objectname)", "refs/heads")
        for name, commit in (row.split(" ") for row in rows.splitlines()):
            if name != self.branch and name.partition("/")[0] not in remotes:
                now[f"refs/remotes/{name}"] = commit
        before = records.load(self.record(_MIRROR), dict[str, str]) or {}
        gone = [f"delete {name}\n" for name in before if name not in now]
        moved = [f"update {name} {commit}\n" for name, commit in now.items() if before.get(name) != commit]
        git = Git(self.path, self.env)
        with suppress(GitError):  # the agent's own git may hold a lock, and then the next job does it
            for lines in filter(None, (gone, moved)):
                git("update-ref", "--stdin", stdin="".join(lines))
            records.save(self.record(_MIRROR), now)

    def other_work(self) -> list[str]:
        """What goes with a clone, though it would outlast a linked worktree."""
        found = ["stashes"] if self.git.commit_of("refs/stash") else []
        kept = filter(None, map(self.git.commit_of, ("HEAD", self.ref)))
        if changes.commits(self.git, "--branches", "--not", "--remotes", *kept):
            found.append("commits on other branches")
        if os.path.isdir(linked := self.record("worktrees")) and os.listdir(linked):
            found.append("worktrees of its own")
        return found

    def destroy(self) -> None:
        delete_folder(self.path)  # which leaves the folder itself

    def discard_if_unused(self) -> None:
        """Its marker lies outside the sandbox."""

    mark_used = discard_if_unused


def _settings(lender: Git) -> list[tuple[str, str]]:
    """The repository's own, and the identity, which the person's settings may choose by its path."""
    fields = iter(lender.entries("config", "--list", "--show-scope"))
    found = []
    for scope, entry in zip(fields, fields, strict=True):
        key, has_value, value = entry.partition("\n")
        if (scope == "local" and not _OF_ONE_REPOSITORY.fullmatch(key)) or key.startswith("user."):
            found.append((key, value if has_value else "true"))
        elif (remote := re.fullmatch(r"remote\.(.+)\.promisor", key)) and value == "true":
            # A partial clone fetches what it lacks from there.
            url = lender("remote", "get-url", remote[1])
            lazy = {"url": url, "pushurl": os.devnull, "promisor": "true", "skipfetchall": "true"}
            found += [(f"remote.promisor-{remote[1]}.{name}", each) for name, each in lazy.items()]
    return found
