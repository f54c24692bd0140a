"""Run swarms of coding agents over ACP, with bounded turns and durable mail."""

__version__ = "0.2.0"
__all__ = ["AsyncClient", "Client", "Refusal", "scratch"]

# The MCP relay imports this package too, and must start at once: nothing loads until it is named.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from acpmux_actors.client import Client, Refusal, scratch
    from acpmux_actors.client.asynchronous import AsyncClient


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from importlib import import_module

    return getattr(import_module(f"{__name__}.client{'.asynchronous' * (name == 'AsyncClient')}"), name)
