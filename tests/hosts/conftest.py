import psutil
import pytest

from tests.rig.machines import Gates


@pytest.fixture(autouse=True, scope="session")
def _only_loopback():
    """Ray would otherwise reach for the machine's outside address."""
    if {name for name, interface in psutil.net_if_stats().items() if interface.isup} != {"lo"}:
        pytest.exit("Run these tests with `bin/test --hosts`, which takes the network away.", returncode=2)


@pytest.fixture
def gates(tmp_path):
    return Gates(tmp_path)
