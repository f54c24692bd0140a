import pytest

from acpmux_actors.protocol.frames import Locate, Located
from tests.host.rig import shell
from tests.rig.repos import git, write


def check(link, cwd, expected, tree_dirs=()):
    paths = [str(path) for paths in expected.values() for path in paths]
    link.send(Locate("l", paths, str(cwd), "tree", [*map(str, tree_dirs)], [".git", ".claude", ".mcp.json"]))
    found = dict(zip(paths, link.take(Located, "l").places, strict=True))
    assert found == {str(path): place for place, paths in expected.items() for path in paths}


@pytest.fixture
def home(link, tmp_path):
    (home := tmp_path / "person").mkdir()
    link.start("agent", ["cat"], env={"HOME": str(home)})
    return home


def test_a_path_is_where_it_leads_however_it_is_spelled(link, repo, home):
    links = {"out": home, "dangling": home / "new", "loop": "loop", "in": "src", "deep": "src/a/b"}
    for name, target in links.items():
        (repo / name).symlink_to(target)
    (home / "alias").symlink_to(repo)
    own = [
        ".",
        "src/file",
        repo / "new/deeper/file",
        "in/file",
        "src/../a",
        "a b%20c",
        home / "alias/src",
        "~x-y",
    ]
    outside = [
        *("..", "../repo2/a", "out/.bashrc", "dangling", "out/../a", "deep/../../a", "loop/../out/a"),
        *(
            "~",
            "~/.bashrc",
            "~root/a",
            " /etc/passwd",
            "file:///etc/passwd",
            "%2e%2e/a",
            f"/proc/self/root{repo}",
        ),
        *("", "a\0b", "a/" * 3000, "x:/u:****@/a"),
    ]
    check(link, repo, {"own": own, "outside": outside})
    check(link, home / "alias", {"own": [repo / "a", "a"], "settings": [".git/config"], "outside": ["../a"]})


def test_settings_are_known_by_either_name_and_behind_links(link, repo, home):
    write(repo, {"conf/settings.json": "", "src/a": ""})
    links = {".claude": "conf", "alias": ".git", ".git/hooks/pre-commit": "../../check.sh"}
    for name, target in (links | {"src/.mcp.json": "servers.json", ".mcp.json": home / "key"}).items():
        (repo / name).symlink_to(target)
    settings = [
        ".git",
        ".GIT/config",
        "src/.Claude/new",
        "alias/hooks/x",
        "conf/x",
        "check.sh",
        "src/servers.json",
    ]
    check(link, repo, {"settings": settings, "own": [".gitignore", "a.git/x"], "outside": [".mcp.json"]})
    check(link, repo / ".git/hooks/..//../src", {"own": ["a"], "settings": ["servers.json"]})


def test_acpmuxs_home_is_outside_even_of_a_directory_that_holds_it(rig, link, tmp_path, worktrees):
    files = [rig.home.config, rig.home.trusted, rig.home.path, worktrees, worktrees / ".lane.unused"]
    shouted = f"{rig.folder}/{rig.home.path.rpartition('/')[2].upper()}/config.json"
    check(link, tmp_path, {"outside": [*files, shouted], "own": [worktrees / "lane/a"]}, [tmp_path])


def test_from_a_worktree_every_other_checkout_of_the_repository_is_known(
    link, repo, home, worktrees, tmp_path
):
    for name in ("lane", "sibling"):
        link.run("a", ["true"], branch=name)
    git(repo, "worktree", "add", "-q", tmp_path / "linked")
    git(repo, "init", "-q", "src/vendored")
    (worktrees / "lane/src/back").symlink_to(repo / "src")
    others = [repo / "src/.env", repo / "new", repo / ".git/config", repo / "src/vendored/a", "back/file"]
    others += [worktrees / "sibling/src/file", tmp_path / "linked/a"]
    expected = {"other_checkout": others, "own": ["file"], "outside": ["../a", repo / ".env", home]}
    check(link, worktrees / "lane/src", expected, [repo / "src"])
    check(
        link,
        repo / "src",
        {"readable": [worktrees / "lane/src/file"], "outside": [worktrees / "lane/a"]},
        [repo / "src"],
    )


def test_a_home_that_is_a_repository_is_not_opened_by_a_worktree_of_it(link, repo, worktrees):
    link.start("agent", ["cat"], branch="lane", env={"HOME": str(repo)})
    check(
        link, worktrees / "lane/src", {"outside": ["~/diary"], "other_checkout": ["~/src/a"]}, [repo / "src"]
    )


def test_a_forged_git_file_opens_no_other_repository(link, repo, tmp_path):
    write(tmp_path, {"download/.git": f"gitdir: {repo}/.git"})
    check(link, tmp_path / "download", {"outside": [repo / "src/file"]}, [tmp_path / "download"])


def test_packages_and_the_trees_temporary_files_are_readable_but_no_credentials(link, repo, home):
    ours, theirs = (link.run("a", shell("echo $TMPDIR"), tree=tree)[0].strip() for tree in ("tree", "other"))
    (home / "node_modules").mkdir()
    (home / "node_modules/link").symlink_to(home / ".ssh")
    packages = [
        "v/lib/python3.12/site-packages/auth/credentials.py",
        "node_modules/a/b.js",
        ".cargo/registry/a",
    ]
    private = ["node_modules/a/.npmrc", "node_modules/link/a", ".cargo/credentials.toml", ".m2/settings.xml"]
    readable = [f"{ours}/a", "/usr/include/stdio.h", *(home / name for name in packages)]
    check(
        link,
        repo,
        {"readable": readable, "outside": [f"{theirs}/a", "/tmp/a", *(home / name for name in private)]},
    )
