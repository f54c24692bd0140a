"""Far more children than processes or descriptors could be kept for."""

import resource
from contextlib import suppress

import psutil

from tests.rig.processes import peak_mib
from tests.system.site import size

CHILDREN, CAPACITY, IDLE = size((15, 3, 2), (300, 10, 10))
DESCRIPTORS = size(128, 1024)


def test_many_children_run_within_bounds_and_the_first_still_has_its_context(site):
    site.configure(maxIdleAgents=IDLE)
    limit = (DESCRIPTORS, DESCRIPTORS)
    site.acpmux("daemon", "start", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, limit))
    daemon, host = site.daemon, site.host
    site.new("dispatcher", str(CHILDREN), capacity=CAPACITY)

    agents, descriptors = [], []
    while (ending := site.client.wait("dispatcher", tree=True, timeout=0.1)).state == "timeout":
        with suppress(psutil.NoSuchProcess):
            agents.append(len(host.children()))
        descriptors.append(max(daemon.num_fds(), host.num_fds()))
    assert ending.state == "done"
    peaks = peak_mib(daemon), peak_mib(host)
    print(f"at most {max(agents)} agents and {max(descriptors)} descriptors; peak MiB {peaks}")

    allowed = 1 + 2 * CAPACITY + IDLE  # the root, those at work, those being stopped, and the idle
    assert max(agents) <= allowed and max(descriptors) <= 32 + 5 * allowed
    assert peaks[0] < 80 and peaks[1] < 40
    reports = sorted(body.rpartition("\n")[2] for body in site.seen("dispatcher")[1:])
    assert reports == sorted(f"I am c{number}" for number in range(CHILDREN))

    assert site.client.info("dispatcher/c0").pid is None
    assert site.client.ask("dispatcher/c0", "recall").text == "echo I am c0"
    assert [each.method for each in site.journal("dispatcher/c0", "opened")] == [
        "session/new",
        "session/resume",
    ]
    assert (site.daemon, site.host) == (daemon, host)
