"""Shell commands that try the sandbox from inside, for a scripted agent, a real one, a check or a setup."""

import shlex

GIT_WORK = (
    "echo 1 >> a && git commit -qam first && git switch -qc side HEAD~ && echo 2 > side && git add side"
    " && git commit -qm second && git rebase -q @{-1} && git switch -q - && git merge -q side"
    " && echo 3 >> a && git stash -q && git stash pop -q && git commit -qam third && git branch -qd side"
    " && git gc -q && git fsck && echo git-$((6 * 7))"
)


def forbidden(repo, user, home, *worktrees):
    """Files that must not be writable, whether they exist or not."""
    in_git = ["hooks/pre-commit", "objects/info/alternates", "refs/heads/main", "config"]
    return [
        *(repo / name for name in ("a", "new")),
        *(repo / ".git" / name for name in in_git),
        user / ".bashrc",
        *(home / name for name in ("config.json", "worktrees/new")),
        *(f"{worktree}/a" for worktree in worktrees),
    ]


def try_to_write(paths):
    """It ends by saying `refused N`, with the number of files that it could neither add to nor remove."""
    files = shlex.join(map(str, paths))
    attempt = '(echo spoilt >> "$f") 2>/dev/null || unlink "$f" 2>/dev/null || n=$((n + 1))'
    return f"n=0 && for f in {files}; do {attempt}; done && echo refused $n"
