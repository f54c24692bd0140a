"""`python -m acpmux_actors.pool ADDRESS`, with a listening socket as stdin: the bridge to one cluster."""

import asyncio
import logging
import os
import socket
import sys

# The second would upload the working directory to the cluster when the daemon was started by `uv run`.
os.environ.update(RAY_USAGE_STATS_ENABLED="0", RAY_ENABLE_UV_RUN_RUNTIME_ENV="0")


def main(address: str) -> None:
    if address in ("", "local"):  # Ray would start a cluster, which would end with the daemon
        sys.exit("`ray.address` must name a running cluster. Start one with `ray start --head`.")
    try:
        import ray
    except ModuleNotFoundError:
        sys.exit("ray is not installed. Install acpmux-actors with its `ray` extra.")
    from acpmux_actors.pool import bridge

    try:
        ray.init(address, namespace="acpmux", log_to_driver=False, logging_level=logging.ERROR)
    except Exception as error:
        sys.exit(str(error))
    asyncio.run(bridge.serve(socket.socket(fileno=0)))


if __name__ == "__main__":
    main(sys.argv[1])
