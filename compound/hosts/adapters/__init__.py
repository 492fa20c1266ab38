"""A module for each host whose hooks differ from Claude Code's.

`translated` gives its payload in Claude Code's terms, and `reply` an answer in its own.
"""
