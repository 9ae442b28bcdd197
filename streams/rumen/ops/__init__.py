"""The operations that commands, HTTP and MCP share."""
