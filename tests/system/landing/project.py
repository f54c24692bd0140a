"""A repository, the tree `lead` on it, and a check that keeps its own record of what it was run on."""

import subprocess
from pathlib import Path
from typing import NamedTuple

from tests.rig.repos import branches, commit, git
from tests.rig.waiting import PATIENCE_SECONDS, until
from tests.rules.work import RESULT, listed

# It fails if a file says BAD. It waits while the file `closed` is beside it.
CHECK = """
here=$(dirname "$0")
while [ -e "$here/closed" ]; do touch "$here/waiting"; sleep 0.02; done
content=$(export GIT_INDEX_FILE="$here/index.$$"; git add -A && git write-tree; rm -f "$GIT_INDEX_FILE")
if git grep -l --untracked BAD; then code=1; else code=0; fi
echo "$(git rev-parse HEAD) ${content:-none} $code" >> "$here/runs"
exit $code
"""


class Run(NamedTuple):
    commit: str
    content: str  # the tree of the files that it found
    code: str


class Project:
    def __init__(self, site):
        self.site, self.client, self.repo = site, site.client, site.project
        env = site.acpmux.env
        for name in [name for name in env if name.startswith(("GIT_", "EMAIL", "PYTHONDONT"))]:
            del env[name]
        env |= {"GIT_CONFIG_GLOBAL": "/dev/null", "GIT_CONFIG_NOSYSTEM": "1"}
        self.git("init", "-qb", "main")
        self.git("config", "user.name", "Person")
        self.git("config", "user.email", "person@example.invalid")
        self.commit({"readme": "hello\n", ".gitignore": "*.log\n"})
        (script := site.folder / "check.sh").write_text(CHECK)
        self.check = f"sh {script}"

    # The repository

    def git(self, *arguments):
        return git(self.repo, *arguments).strip()

    def commit(self, files):
        commit(self.repo, files)
        return self.head()

    def head(self, name="HEAD"):
        return self.git("rev-parse", name)

    def files(self, name=RESULT):
        return self.git("ls-tree", "-r", "--name-only", name).split()

    def read(self, path, name=RESULT):
        return subprocess.check_output(["git", "-C", self.repo, "show", f"{name}:{path}"])

    def landed(self):
        subjects = self.git("log", "--first-parent", "--reverse", "--format=%s", RESULT).splitlines()
        return [each.partition(":")[0].removeprefix("lead/") for each in subjects if each.startswith("lead")]

    def leftovers(self):
        """The branches and worktrees besides the person's."""
        worktrees = self.git("worktree", "list").splitlines()[1:]
        return [name for name in branches(self.repo) if name != "main"] + worktrees

    # The check

    def runs(self):
        return [Run(*line.split()) for line in (self.site.folder / "runs").read_text().splitlines()]

    def unchecked(self):
        """The commits that the result branch has been at, with no passing run on exactly their files."""
        passed = {(run.commit, run.content) for run in self.runs() if run.code == "0"}
        tips = self.git("log", "--walk-reflogs", "--format=%H %T", RESULT).splitlines()
        assert tips
        return [tip for tip in tips if tuple(tip.split()) not in passed]

    def close_gate(self):
        (self.site.folder / "waiting").unlink(missing_ok=True)
        (self.site.folder / "closed").touch()

    def await_gate(self):
        until((self.site.folder / "waiting").exists)

    def open_gate(self):
        (self.site.folder / "closed").unlink()

    # The tree

    def start(self, text=None, **options):
        return self.site.new("lead", text, **{"check": self.check} | options)

    def add(self, briefs, **after):
        self.client.add_tasks("lead", listed(briefs, **after))

    def wait(self, **options):
        return self.client.wait("lead", tree=True, timeout=PATIENCE_SECONDS, **options)

    def land(self, briefs, **after):
        self.add(briefs, **after)
        waited = self.wait()
        assert waited.state == "done", waited

    def race(self, briefs):
        """All start from one tip, and are queued in this order. One that is sent back ends up blocked."""
        self.wait()
        self.close_gate()
        for name, brief in briefs.items():
            self.add({name: brief})
            until(lambda name=name: f"lead/{name}" in self.client.tasks("lead").queue)
        self.open_gate()
        return self.wait()

    def tell(self, name, orders):
        self.client.send(f"lead/{name}", orders.replace("; ", "\n"))
        return self.wait()

    def task(self, name):
        return next(each for each in self.client.tasks("lead").tasks if each.name == f"lead/{name}")

    def worktree(self, name):
        return Path(self.client.info(f"lead/{name}".rstrip("/")).cwd)

    def sent_back(self, name):
        return [text for text in self.site.seen(f"lead/{name}") if "has not landed" in text]
