"""Drives `prism mcp` over standard input, in a namespace that has only loopback."""
