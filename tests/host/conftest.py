import pytest

from tests.host.rig import Rig


@pytest.fixture
def rig(tmp_path):
    rig = Rig(str(tmp_path.resolve()))
    yield rig
    rig.close()


@pytest.fixture
def link(rig):
    rig.start_host()
    return rig.link()
