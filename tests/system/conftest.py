"""What only real processes, sockets, git and disks can show. ACPMUX_FULL=1 runs each test at full size."""

from pathlib import Path

import pytest

from tests.rig.waiting import FULL
from tests.system.site import Site


def pytest_collection_modifyitems(items):
    for item in items:
        if FULL and Path(__file__).parent in item.path.parents:
            item.add_marker(pytest.mark.timeout(900))


@pytest.fixture
def site(tmp_path):
    site = Site(tmp_path)
    yield site
    site.close()
