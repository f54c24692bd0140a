"""The answer of `diff`, as harmless lines."""

from collections.abc import Iterator

from acpmux_actors.client.results import Diff, FileDiff
from acpmux_actors.view.text import Line, count, harmless, one_line

WIDEST_BAR, WIDEST_PATH = 20, 48
_STYLES = {"+": "green", "-": "red", "@": "cyan"}


def patch_lines(patch: str) -> Iterator[Line]:
    is_header = False
    for line in patch.removesuffix("\n").split("\n") if patch else ():
        is_header = line.startswith("diff --git ") or (is_header and not line.startswith("@@"))
        yield [(harmless(line), "bold" if is_header else _STYLES.get(line[:1], ""))]


def stat_lines(diff: Diff) -> Iterator[Line]:
    paths = [" → ".join(map(one_line, filter(None, [each.old_path, each.path]))) for each in diff.files]
    width = min(WIDEST_PATH, max(map(len, paths), default=0))
    most = max((each.added + each.removed for each in diff.files), default=0)
    for path, each in zip(paths, diff.files, strict=True):
        yield [f" {path:{width}} | ", *_bar(each, most)]
    yield [f" {count(diff.size.files, 'file')} changed, +{diff.size.added:,} -{diff.size.removed:,}"]


def _bar(file: FileDiff, most: int) -> Line:
    if file.binary:
        return [("binary", "dim")]
    added, removed = (-(-lines * WIDEST_BAR // max(most, WIDEST_BAR)) for lines in (file.added, file.removed))
    return [f"{file.added + file.removed:{len(str(most))}} ", ("+" * added, "green"), ("-" * removed, "red")]


def cautions(diff: Diff) -> list[str]:
    shared = f"{diff.name} has no worktree of its own, so these changes may be anyone's."
    cut = f"This is only the start. Ask for a part: `acpmux diff {diff.name} PATH`."
    inner = [
        f"{one_line(each.path)} is a git repository of its own, so its changes are not shown."
        for each in diff.files
        if each.path.endswith("/")
    ]
    return [shared] * (diff.of == "directory" and bool(diff.files)) + inner + [cut] * diff.truncated
