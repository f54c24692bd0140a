from importlib import import_module


def render() -> str:
    return str(import_module("acpmux_actors.daemon.schema").render())
