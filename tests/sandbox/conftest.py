"""The real sandbox, around the scripted agent, on a repository and a user's home that each test makes."""

import pytest

from tests.rig.repos import commit, git
from tests.system.site import Site

IDENTITY = "[user]\nname = Test\nemail = test@example.com\n"


@pytest.fixture
def site(tmp_path):
    site = Site(tmp_path.resolve())
    site.user = site.folder / "user"
    site.user.mkdir()
    (site.user / ".gitconfig").write_text(IDENTITY)
    (site.user / ".bashrc").write_text("mine\n")
    site.acpmux.env["HOME"] = str(site.user)
    site.config["harnesses"] = {}  # its journal would lie outside the sandbox
    site.configure(permissionPolicy="sandboxed")
    site.client = site.connect()
    yield site
    site.close()


@pytest.fixture
def repo(site):
    git(site.project, "init", "-qb", "main")
    commit(site.project, {"a": "a\n", "sub/b": "b\n"})
    return site.project
