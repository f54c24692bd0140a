"""What crosses a process boundary: JSON-RPC, ACP, MCP and the host link."""
