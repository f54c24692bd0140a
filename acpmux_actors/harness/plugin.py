"""The pytest plugin. Every project that has acpmux installed loads it, so it imports nothing until used.

For the same reason it uses nothing that pytest 6 or pluggy 0.13 lacks.
"""

from __future__ import annotations

from collections.abc import Generator, Iterator
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from acpmux_actors.harness.swarm import Swarm

TRANSCRIPT_LINES = 200

_swarms: dict[pytest.Item, Swarm] = {}


def pytest_addoption(parser: pytest.Parser) -> None:
    option = parser.getgroup("swarm", "acpmux swarms").addoption
    option("--swarm-live", action="store_true", help="run scripts as real ACP processes under a real daemon")
    option(
        "--swarm-speed", type=float, default=600, metavar="X", help="with --swarm-live: speed-up of scripts"
    )
    option("--swarm-seed", type=int, metavar="S", help="run each swarm test with this seed only")
    option("--swarm-seeds", type=int, metavar="N", help="run each swarm test with N seeds, from S or 0")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "seeds(n): run a swarm test with the seeds 0 to n - 1")
    config.addinivalue_line("markers", "virtual: skip a swarm test under --swarm-live")


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if "swarm_seed" not in metafunc.fixturenames:
        return
    option, marker = metafunc.config.option, metafunc.definition.get_closest_marker("seeds")
    if marker or option.swarm_seeds:
        usual = marker.args[0] if marker and option.swarm_seed is None and not option.swarm_live else 1
        first = option.swarm_seed or 0
        metafunc.parametrize(
            "swarm_seed", range(first, first + (option.swarm_seeds or usual)), ids="seed{}".format
        )


@pytest.fixture
def swarm_seed(request: pytest.FixtureRequest) -> int:
    """The seed of this test's swarm."""
    return request.config.option.swarm_seed or 0


@pytest.fixture
def swarm(request: pytest.FixtureRequest, swarm_seed: int) -> Iterator[Swarm]:
    """The person's client of acpmux's real actors, with scripted agents, on a virtual clock."""
    from acpmux_actors.harness.swarm import Swarm

    option, backend = request.config.option, None
    if option.swarm_live:
        if request.node.get_closest_marker("virtual"):
            pytest.skip("It needs the virtual world.")
        from acpmux_actors.harness.live import LiveBackend

        backend = LiveBackend(option.swarm_speed)
    with Swarm(swarm_seed, backend) as swarm:
        _swarms[request.node] = swarm
        yield swarm
        del _swarms[request.node]


@pytest.hookimpl(trylast=True)  # so after the test, unless that has failed
def pytest_runtest_call(item: pytest.Item) -> None:
    if item in _swarms:
        _swarms[item].check()


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, Any, None]:
    outcome = yield
    if item in _swarms and not outcome.excinfo and (report := outcome.get_result()).failed:
        swarm = _swarms[item]
        replay = "live" if item.config.option.swarm_live else f"replay with --swarm-seed={swarm.seed}"
        report.sections.append((f"swarm, seed {swarm.seed} ({replay})", swarm.transcript(TRANSCRIPT_LINES)))
