"""Naming a few statements so that they are found again after edits and formatting."""
