"""A real daemon with real agents. It starts from an empty environment, a new home and a dummy key."""

import os
import threading
from unittest import mock

import pytest

from acpmux_actors import scratch
from tests.agents.git import git
from tests.agents.model import Model
from tests.agents.user import User

if "ACPMUX_AGENTS_BIN" not in os.environ:
    collect_ignore_glob = ["test_*.py"]  # only `bin/test --agents` has installed them


@pytest.fixture(params=["claude", "codex", "opencode", "gemini"])
def harness(request):
    return request.param


@pytest.fixture
def model():
    with Model() as model:
        threading.Thread(target=model.serve_forever, args=[0.05], daemon=True).start()
        yield model
        model.shutdown()


@pytest.fixture
def user(tmp_path, model):
    return User(tmp_path / "home", model.url)


@pytest.fixture
def project(tmp_path):
    (tmp_path / "project").mkdir()
    return tmp_path / "project"


@pytest.fixture
def repository(project):
    (project / "notes").write_text("original\n")
    git(project, "init", "-q")
    git(project, "add", "notes")
    git(project, "commit", "-qm", "Add notes")


@pytest.fixture
def config():
    return {}


@pytest.fixture
def client(config, user, project, monkeypatch):
    """Every test also shows that the user's own settings files are never written."""
    monkeypatch.chdir(project)
    with mock.patch.dict(os.environ, user.env, clear=True), scratch(config) as client:
        yield client
    assert {name: (user.home / name).read_text() for name in user.files} == user.files
