import pytest

from tests.host.jobs.project import Project


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.setattr("acpmux_actors.host.worktrees.locks.STALE_SECONDS", 0.02)
    return Project(tmp_path.resolve())
