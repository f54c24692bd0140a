"""`python -m acpmux_actors.host HOME [--remote]`"""

import sys

from acpmux_actors.host.claim import HostUnavailable, claim
from acpmux_actors.host.machine import HostMachine
from acpmux_actors.host.server import HostServer
from acpmux_actors.system import launch
from acpmux_actors.system.home import Home


def main() -> int:
    home, remote = Home(sys.argv[1]), "--remote" in sys.argv[2:]
    try:
        home.create()
        if (lock := claim(home, remote)) is None:
            return 0
        machine = HostMachine(home, remote)
        machine.prepare()
        host = HostServer(machine, lock)
    except (HostUnavailable, OSError) as error:
        print(error)
        return 1
    launch.report_ready()
    host.serve()
    return 0


if __name__ == "__main__":
    sys.exit(main())
