import sys

# asyncio would load TLS, which takes time and memory, and the daemon speaks only on Unix sockets and pipes.
sys.modules.setdefault("ssl", None)  # type: ignore[arg-type]

from acpmux_actors.daemon.main import run  # noqa: E402
from acpmux_actors.system.home import Home  # noqa: E402

sys.exit(run(Home(sys.argv[1])))
