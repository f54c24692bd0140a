"""Run swarms of coding agents over ACP, with bounded turns and durable mail."""

__version__ = "0.1.0"
