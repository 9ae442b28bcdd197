"""Entry points for other programs: HTTP, MCP and the web page."""
