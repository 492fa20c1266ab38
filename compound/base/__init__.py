"""Errors, limits, bytes and text. Nothing here knows of a project."""
