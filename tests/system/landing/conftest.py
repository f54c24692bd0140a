"""Tasks and landing on a real daemon, host and git."""

import pytest

from tests.system.landing.project import Project


@pytest.fixture
def project(site):
    return Project(site)
