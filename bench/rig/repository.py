"""A git repository in a subject's HOME."""

import subprocess
from pathlib import Path

from bench.rig.subjects import Subject

FILES_PER_FOLDER = 100


class Repository:
    def __init__(self, subject: Subject, files: int = 1) -> None:
        self._env = subject.env
        self.path = subject.folder / "repo"
        (subject.folder / ".gitconfig").write_text("[user]\nname = Bench\nemail = bench@example.invalid\n")
        self.git("init", "-b", "main", self.path, cwd=subject.folder)
        stream = ["commit refs/heads/main\ncommitter Bench <bench@example.invalid> 0 +0000\ndata 0\n"]
        for number in range(files):
            path = f"lib/{number // FILES_PER_FOLDER}/{number}.txt"
            stream.append(f"M 644 inline {path}\ndata <<END\nFile {number}\nEND\n")
        self.git("fast-import", stdin="".join(stream))
        self.git("reset", "--hard")

    def git(self, *words: str | Path, cwd: Path | None = None, stdin: str = "") -> str:
        argv, cwd = ["git", *map(str, words)], cwd or self.path
        return subprocess.check_output(
            argv, cwd=cwd, env=self._env, input=stdin, text=True, stderr=subprocess.PIPE
        )

    def commit(self, files: dict[str, str], cwd: Path | None = None) -> None:
        for name, text in files.items():
            ((cwd or self.path) / name).write_text(text)
        self.git("add", "-A", cwd=cwd)
        self.git("commit", "-m", "Work", cwd=cwd)

    def top_files(self, branch: str) -> set[str]:
        return set(self.git("ls-tree", "--name-only", branch).split())
