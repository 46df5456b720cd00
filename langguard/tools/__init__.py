"""Guards for tool calls and tool results."""
