"""The scratch home of `run --ephemeral`. It has the usual home's configuration and trust."""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from acpmux_actors.cli import signals
from acpmux_actors.client import Client, Refusal, scratch
from acpmux_actors.client.local import LocalEndpoint
from acpmux_actors.daemon.trust import TrustFile
from acpmux_actors.system.home import Home


@contextmanager
def ephemeral_client() -> Iterator[Client]:
    """A signal while its daemon starts or stops would leave that daemon behind."""
    usual, stack = Home(), ExitStack()
    try:
        with signals.held_back():
            client = stack.enter_context(scratch(_config(usual)))
            if os.path.exists(usual.trusted):
                shutil.copy(usual.trusted, client.home.trusted)
            client.status()
        yield client
    finally:
        with signals.held_back():
            stack.close()


def trust_for_good(client: Client, directory: str) -> None:
    """In the usual home too, whose daemon is not started for this."""
    client.trust(directory)
    usual = Home()
    if LocalEndpoint(usual).has_daemon():
        with Client() as lasting:
            lasting.trust(directory)
    else:
        usual.create()
        file = TrustFile(usual.trusted)
        file.write(file.read() | {directory: {}})


def _config(home: Home) -> dict[str, Any]:
    try:
        with open(home.config, "rb") as file:
            return {**json.load(file)}
    except FileNotFoundError:
        return {}
    except (ValueError, TypeError) as error:
        advice = f"{home.config} is not a JSON object ({error}). Fix or remove it."
        raise Refusal("config.invalid", advice) from None
