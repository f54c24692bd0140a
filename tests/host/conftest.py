from pathlib import Path

import pytest

from tests.host.rig import Rig
from tests.rig.repos import new_repo


@pytest.fixture
def rig(tmp_path):
    rig = Rig(str(tmp_path.resolve()))
    yield rig
    rig.close()


@pytest.fixture
def link(rig):
    rig.start_host()
    return rig.link()


@pytest.fixture
def repo(link):
    repo = new_repo(Path(link.cwd, "repo"), {"src/file": "original\n"})
    link.cwd = str(repo)
    return repo


@pytest.fixture
def worktrees(rig):
    return Path(rig.home.file("worktrees"))
