"""A home that lasts for one `with` block."""

import json
import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from acpmux_actors.client.local import LocalEndpoint
from acpmux_actors.client.verbs import Client
from acpmux_actors.system.home import Home, without_session


@contextmanager
def scratch(config: Mapping[str, Any] | None = None) -> Iterator[Client]:
    """The person's client of a new home with this `config.json`. Its daemon starts at the first call.

    Afterwards no process is left, and no file unless agents made worktrees: those may hold their work.
    """
    # Every command imports this module, and few need these.
    import shutil
    import tempfile

    from acpmux_actors.client.shutdown import stop_daemon

    home = Home(tempfile.mkdtemp(prefix="acpmux-"))
    endpoint = LocalEndpoint(home, environ=without_session(os.environ) | {"ACPMUX_HOME": home.path})
    try:
        if config:
            with open(home.config, "w", encoding="utf-8") as file:
                json.dump(dict(config), file)
        with Client(home.path, endpoint=endpoint) as client:
            yield client
    finally:
        stop_daemon(endpoint)
        worktrees = home.file("worktrees")
        if os.path.isdir(worktrees) and os.listdir(worktrees):
            print(f"The agents' worktrees are kept in {worktrees}", file=sys.stderr)
        else:
            shutil.rmtree(home.path)
