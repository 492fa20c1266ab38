"""Agent hosts: the hook, the MCP server, the DSH plugin and their setup."""
