import sys

from acpmux_actors.daemon.main import run
from acpmux_actors.system.home import Home

sys.exit(run(Home(sys.argv[1])))
